"""Rules choose a study's destinations, results, operating point and turn; and forward objects."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from node.config.root import Config
from node.config.routes import Route
from node.errors import InputError
from node.ledger.states import DeliveryState
from node.pacs.rehearsal import rehearse
from node.pacs.routing import Arrival, route_of
from tests.support.bench import MODALITY, PACS
from tests.support.images import changed, left_cc, saved, study, thumbnail

SHARE = {"name": "share", "folder": "/srv/share", "results": ()}
FORWARD = {"name": "through", "forward": "pacs"}


def routed(bench, *routes):
    bench.configure(routes=routes, destinations=[PACS, SHARE])


def queued(bench):
    return set(bench.ask("SELECT destination || ': ' || kind FROM deliveries"))


@pytest.mark.parametrize(
    ("conditions", "is_met"),
    [
        ({}, True),
        ({"calling": "van?"}, True),
        ({"calling": ["ROOM*", "VAN1"], "called": "CAD"}, True),
        ({"calling": "VAN"}, False),
        ({"calling": "VAN1", "called": "OTHER"}, False),
        ({"station": "MG [2]"}, True),
        ({"institution": "*hôpital*"}, True),
        ({"station": "MG [2]", "institution": "Clinic"}, False),
        ({"header": {"ImageType": "PRIMARY"}}, True),
        ({"header": {"StudyDescription": ""}}, True),
        ({"header": {"StudyDescription": "?*"}}, False),
    ],
)
def test_conditions(conditions, is_met):
    header = {"StationName": "MG [2]", "InstitutionName": "L'HÔPITAL", "ImageType": "A\\PRIMARY"}
    assert Arrival("VAN1", "CAD", header).meets(Route(name="r", **conditions)) is is_met


@given(st.lists(st.sampled_from("ABCD"), min_size=1))
def test_the_first_rule_that_any_image_meets_decides_whatever_their_order(stations):
    config = Config(routes=[Route(name=name, station=name) for name in "ABC"])
    route = route_of(config, [Arrival("X", "Y", {"StationName": each}) for each in stations])
    assert route.name == min(stations).replace("D", "default")


def test_a_rule_chooses_destinations_results_and_operating_point(bench):
    choice = {"destinations": "share", "results": "cad-sr", "operating_point": "sensitive"}
    routed(bench, {"name": "keen", "called": "CAD_KEEN", "cluster_threshold": 12} | choice)
    bench.answer(left_cc(), called="CAD_KEEN")
    assert queued(bench) == {"share: cad-sr"}
    bench.answer(left_cc())
    keen, usual = (each.result for each in bench.documents())
    assert keen.algorithm("mass").threshold < usual.algorithm("mass").threshold
    assert keen.algorithm("cluster").threshold == 12
    assert queued(bench) == {
        "share: cad-sr",
        "pacs: cad-sr",
        "pacs: measurements",
        "pacs: captures",
    }


def test_priority_orders_the_work(bench):
    routed(bench, *({"name": x, "station": x, "priority": x} for x in ("high", "low")))
    bench.receive(thumbnail(StationName="high", StudyDate="20000101"))
    bench.receive(*(thumbnail(StationName=each) for each in ("low", "any", "high")))
    assert [job.study_id for job in bench.due()] == [4, 3, 2, 1]


def test_a_skipped_study_is_not_analysed_until_it_comes_another_way(bench):
    routed(bench, {"name": "trial", "calling": "MODALITY", "skip": True})
    images = study()[:2]
    bench.answer(*images)
    assert not bench.workers.tasks
    assert "skipped: by route 'trial'" in bench.status()
    bench.answer(*images, sender=MODALITY.model_copy(update={"ae_title": "DESK"}))
    assert [len(each.images) for each in bench.documents()] == [2]


def test_everything_is_forwarded_at_once_whatever_an_earlier_rule_or_a_silent_trial_says(bench):
    routed(bench, {"name": "none", "skip": True}, FORWARD)
    bench.configure(deliver=False)
    image = thumbnail()
    bench.receive(image, image, changed(thumbnail(), SOPClassUID=uid.UltrasoundImageStorage))
    bench.wait(0)
    files = bench.ask("SELECT file FROM deliveries WHERE state = 'pending'")
    assert [bench.spool.has(each) for each in files] == [True] * 3
    bench.deliver()
    bench.wait(0)
    assert not any(map(bench.spool.has, files))
    assert len(bench.stored_images()) == 1


def test_a_forwarded_file_stays_until_its_last_destination_has_it(bench):
    routed(bench, FORWARD | {"forward": ["pacs", "share"]})
    bench.receive(thumbnail())
    bench.deliver(destination="pacs")
    bench.wait(0)
    assert bench.spool.has(*set(bench.ask("SELECT file FROM deliveries")))


def test_forwarding_never_goes_round_in_circles_but_a_changed_object_always_goes(bench):
    routed(bench, FORWARD)
    image = thumbnail()
    bench.receive(image, sender=MODALITY.model_copy(update={"ae_title": PACS.ae_title}))
    assert not queued(bench)
    bench.receive(*[image] * 5, changed(image, PatientID="CORRECTED"))
    bench.wait(0)
    assert len(bench.ask("SELECT id FROM deliveries")) == 4
    assert len(list(bench.spool.data_dir.glob("forward/*"))) == 4


def test_a_rehearsal_says_what_would_go_where(bench, tmp_path):
    van = {"name": "van", "calling": "VAN", "destinations": "share", "results": "captures"}
    routed(bench, FORWARD, van | {"priority": "low"})
    bench.configure(senders=[MODALITY, dict(MODALITY, ae_title="VAN")])
    [path] = saved([thumbnail()], tmp_path)
    assert [line.strip() for line in rehearse(bench.config, path, None, None)] == [
        f"{path}, from MODALITY to MAMMOCAD",
        "forwarded unchanged to pacs",
        "meets no route: the defaults apply",
        "operating point balanced, priority normal",
        "results for pacs: cad-sr, measurements, captures",
        f"{path}, from VAN to MAMMOCAD",
        "forwarded unchanged to pacs",
        "meets route 'van'",
        "operating point balanced, priority low",
        "results for share: captures",
    ]
    with pytest.raises(InputError, match="did you mean VAN"):
        list(rehearse(bench.config, path, "VANN", None))


def test_a_refused_object_is_not_replaced_by_another_studys_namesake(bench):
    routed(bench, FORWARD)
    bench.receive(thumbnail(SOPInstanceUID="1.2.3"))
    bench.deliver(DeliveryState.REFUSED)
    bench.receive(thumbnail(SOPInstanceUID="1.2.3"))
    bench.deliver()
    assert bench.ask("SELECT state FROM deliveries ORDER BY id") == ["refused", "delivered"]
