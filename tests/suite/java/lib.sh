# shellcheck shell=bash
# For tests with JUnit, on the classes in this folder. Sourced after suite/lib.sh.

JARS=/usr/share/java
CONSOLE=$JARS/junit-platform-console-standalone.jar
CLASSES=target/test-classes

# compile CLASS...
compile() {
    need javac
    [ -e $CONSOLE ] || skip 'there is no JUnit 5'
    mkdir -p src/test/java/shop $CLASSES
    for name in Settings "$@"; do
        cp "$TOP/tests/suite/java/$name.java" src/test/java/shop
    done
    javac -cp $CONSOLE:$JARS/junit4.jar -d $CLASSES src/test/java/shop/*.java
}

verdicts_are() {
    jq -r '.tests[] | "\(.verdict) \(.name | ltrimstr("shop."))"' out | sort >verdicts
    sort | diff - verdicts || fail 'the verdicts differ'
    holds '.problems == []'
}

# is_victim PREFIX: of the test in PREFIXTravelTest, which the native command shows.
is_victim() {
    holds_for "shop.$1PriceTest#isInEuros" ".cause == \"order\" and .confirmed and
        .polluters == [\"shop.$1TravelTest#paysInDollars\"] and
        .assertion == {text: \"java.lang.IllegalStateException: prices are in USD\",
                       file: \"src/test/java/shop/Settings.java\", line: 11}"
    fails_natively "$1PriceTest"
    has native 'prices are in USD'
}
