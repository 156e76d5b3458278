#!/bin/bash
# `rewind suite` with JUnit 4 and 5, under JUnitCore, the console launcher and Maven Surefire.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/suite/lib.sh
. "$TOP/tests/suite/lib.sh"

JARS=/usr/share/java
CONSOLE=$JARS/junit-platform-console-standalone.jar
REPOSITORY=/usr/share/maven-repo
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

# with_maven GROUP ARTIFACT VERSION: for a project that depends on that, sets `maven` to the command.
with_maven() {
    need mvn
    local plugin=$REPOSITORY/org/apache/maven/plugins/maven-surefire-plugin version
    [ -d $plugin ] || skip 'there is no Surefire'
    version=$(basename -a $plugin/[0-9]* | sort -V | tail -n 1)
    echo "<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>a</artifactId>
        <version>1</version><dependencies><dependency><groupId>$1</groupId>
        <artifactId>$2</artifactId><version>$3</version></dependency></dependencies></project>" >pom.xml
    maven=(mvn -B -o "-Dmaven.repo.local=$REPOSITORY"
        "org.apache.maven.plugins:maven-surefire-plugin:$version:test")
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

test_junit_core_runs_every_kind_in_any_order() {
    compile OldKindsTest OldPriceTest OldTravelTest
    expect 1 suite --vary order --json -- java -cp $CLASSES:$JARS/junit4.jar \
        org.junit.runner.JUnitCore shop.OldKindsTest shop.OldPriceTest shop.OldTravelTest
    verdicts_are <<'END'
failed OldKindsTest$Broken
failed OldKindsTest$Broken#neverStarts
passed OldKindsTest$Counts#counts[0]
flaky OldKindsTest$Counts#counts[1]
passed OldKindsTest$Ordered#first
passed OldKindsTest$Ordered#second
failed OldKindsTest$Plain#alwaysFails
skipped OldKindsTest$Plain#isIgnored
flaky OldKindsTest$Three#testIsFree
passed OldKindsTest$Three#testTakes
flaky OldPriceTest#isInEuros
passed OldTravelTest#paysInDollars
END
    holds_for 'counts[1]' '.prerequisites[0] | endswith("#counts[0]")'
    is_victim Old
    rewind replay "$(field_of OldPriceTest failing)"
}

test_the_console_runs_every_kind_one_at_a_time() {
    compile BrokenTest JupiterTest OldPriceTest OrderedTest
    expect 2 suite --vary schedule --json -- java -jar $CONSOLE -cp $CLASSES --scan-classpath \
        --config junit.jupiter.execution.parallel.enabled=true
    verdicts_are <<'END'
failed BrokenTest
failed BrokenTest#neverStarts
failed JupiterTest#alwaysFails
passed JupiterTest#counts[1]
passed JupiterTest#counts[2]
skipped JupiterTest#isDisabled
passed JupiterTest#made[1]
passed JupiterTest#seesNoAgent
passed JupiterTest$Inner#isNested
passed OldPriceTest#isInEuros
passed OrderedTest#first
passed OrderedTest#second
END
    holds 'all(.tests[]; .varied == [])'
    holds_for alwaysFails '.file == "src/test/java/shop/JupiterTest.java" and .assertion.line == 29'
}

test_the_console_finds_a_polluter_in_another_class() {
    compile OrderedTest PriceTest TravelTest
    expect 1 suite --vary order --json -- java -jar $CONSOLE -cp $CLASSES --scan-classpath
    holds '.counts == {flaky: 1, failed: 0, passed: 3, skipped: 0}'
    is_victim ''
}

test_a_lost_update_is_found_with_no_options() {
    compile MeterTest
    expect 1 suite --json -- java -jar $CONSOLE -cp $CLASSES -c shop.MeterTest
    holds_for countsEveryRequest '.cause == "schedule" and (.decisions | length > 0)'
    holds_for startsAtZero '.verdict == "passed" and (.varied | index("schedule") | not)'
}

test_the_mended_update_passes() {
    compile MeterTest
    expect 0 suite --env FIXED=1 --vary schedule --json -- \
        java -jar $CONSOLE -cp $CLASSES -c shop.MeterTest
    holds_for countsEveryRequest '.varied == ["schedule"] and .tried > 100'
}

test_surefire_with_a_fork_searches_no_thread_of_its_own() {
    compile BrokenTest OrderedTest PriceTest
    with_maven org.junit.jupiter junit-jupiter-engine debian
    expect 2 suite --vary schedule --json -- "${maven[@]}" -DforkCount=2
    verdicts_are <<'END'
failed BrokenTest
failed BrokenTest#neverStarts
passed OrderedTest#first
passed OrderedTest#second
passed PriceTest#isInEuros
END
    holds 'all(.tests[]; .varied == [])'
}

test_surefire_without_a_fork_finds_a_polluter() {
    compile OldPriceTest OldTravelTest
    with_maven junit junit 4.x
    expect 1 suite --vary order --json -- "${maven[@]}" -DforkCount=0 \
        -Dsurefire.rerunFailingTestsCount=2
    holds '.counts == {flaky: 1, failed: 0, passed: 1, skipped: 0}'
    is_victim Old
}

run_tests
