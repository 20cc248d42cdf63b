"""A reading goes on through the revisions of its study."""

import pytest

from node.ledger.readings import reading_of
from node.ledger.states import Say
from node.ledger.tables import Opinion, Study
from tests.support.images import study


@pytest.mark.parametrize(("has_new_image", "is_finished"), [(False, True), (True, False)])
def test_verdicts_follow_their_marks(bench, has_new_image, is_finished):
    late, image, *_ = study()
    bench.answer(image)
    bench.configure(analysis={"seed": 1})
    bench.answer(late) if has_new_image else bench.reprocess()
    first, second = bench.documents()
    x, y = first.result.images[image.SOPInstanceUID].marks[0].geometry.centre
    here, elsewhere = [x - 9, y - 9, x + 9, y + 9], [0, 0, 9, 9]
    with bench.ledger.transaction() as session:
        reading = reading_of(session.get(Study, 1), "ada", first)
        reading.is_finished, reading.density = True, "c"
        reading.opinions = [
            Opinion(sop_uid=image.SOPInstanceUID, finding="mass-9", kind="mass", say=say, box=box)
            for say, box in [
                (Say.DISAGREE, here),
                (Say.AGREE, elsewhere),
                (Say.DISAGREE, elsewhere),
            ]
        ]
        assert reading_of(session.get(Study, 1), "ada", second) is reading
        assert [(x.finding, x.say) for x in reading.opinions] == [
            ("mass-1", "disagree"),
            (None, "missed"),
        ]
        assert (reading.is_finished, reading.density) == (is_finished, "c")
