from monitor.client.lines import Narrator
from monitor.offline.table import Table
from tests.monitor.service.samples import emission


def test_merge_reasons_go_under_their_row_only_when_asked_for():
    merged, table = emission(state="end", merges={"skirt": 1, "hop": 12}), Table(with_merges=True)
    *usual, reasons = table.lines(merged)
    assert usual == Table().lines(merged) and reasons.strip() == "merged: hop 12, skirt 1"
    assert len(table.lines(emission(2, state="end"))) == 1


def test_sparks_are_named_and_what_is_only_unjudged_is_not():
    for merges, word in (({"sparks": 40}, "sparks"), ({"hop": 2}, "-")):
        message = emission(label=None, state="end", merges=merges)
        assert Table().lines(message)[1].split()[-3:] == [word, "-", "-"]
        assert Narrator().line(message).split()[3] == word
