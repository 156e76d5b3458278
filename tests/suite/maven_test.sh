#!/bin/bash
# `rewind suite` with Maven Surefire.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/suite/lib.sh
. "$TOP/tests/suite/lib.sh"
# shellcheck source=tests/suite/java/lib.sh
. "$TOP/tests/suite/java/lib.sh"

REPOSITORY=/usr/share/maven-repo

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

test_surefire_without_a_fork_does_not_rerun() {
    compile OldPriceTest OldTravelTest
    with_maven junit junit 4.x
    expect 2 suite --schedules 0 --json -- "${maven[@]}" -DforkCount=0 \
        -Dsurefire.runOrder=reversealphabetical -Dsurefire.rerunFailingTestsCount=2
    verdicts_are <<'END'
passed OldTravelTest#paysInDollars
failed OldPriceTest#isInEuros
END
}

test_surefire_finds_a_polluter_in_another_class() {
    compile PriceTest TravelTest
    with_maven org.junit.jupiter junit-jupiter-engine debian
    expect 1 suite --vary order --json -- "${maven[@]}" -Dsurefire.runOrder=alphabetical
    holds_for PriceTest '.cause == "order" and .polluters == ["shop.TravelTest#paysInDollars"]'
}

run_tests
