"""A study's result objects, made without a node, and ways to look into them."""

from datetime import UTC, datetime
from io import BytesIO

from pydicom import dcmread

from node.config.root import Studies
from node.intake.description import describe
from node.intake.eligibility import Policy
from node.intake.selection import select
from node.work import tasks
from tests.support.images import FEW_TRIALS, as_bytes

FILES = Policy.for_files(Studies().synthetic_descriptions)


def described(dataset, policy=FILES):
    return describe(as_bytes(dataset), policy)[0]


def answer(datasets, settings=FEW_TRIALS, **options):
    files = {dataset.SOPInstanceUID: as_bytes(dataset) for dataset in datasets}
    entries = {sop_uid: describe(content, FILES) for sop_uid, content in files.items()}
    selection = select([description for description, _ in entries.values()])
    request = tasks.StudyInput(
        study_uid=datasets[0].StudyInstanceUID,
        selection=selection,
        reports={
            each.sop_uid: tasks.analyse_image(files[each.sop_uid], each.acquisition, settings)
            for each in selection.analysed
        },
        headers={sop_uid: header for sop_uid, (_, header) in entries.items()},
        settings=settings,
        created_at=datetime.now(UTC),
        **options,
    )
    result = tasks.answer_study(request)
    assert not result.document.encoding_errors
    return result


def objects(result, kind=None):
    listed = [each for each in result.document.objects if kind in (None, each.kind)]
    return [dcmread(BytesIO(result.files[each.file])) for each in listed]


def items(tree, meaning):
    """Every content item with that concept name, at any depth."""
    found = []
    for child in tree.get("ContentSequence", []):
        names = child.get("ConceptNameCodeSequence")
        if names and names[0].CodeMeaning == meaning:
            found.append(child)
        found += items(child, meaning)
    return found


def findings(report, kind):
    """A CAD SR's single image findings of one kind."""
    listed = items(report, "Single Image Finding")
    return [each for each in listed if each.ConceptCodeSequence[0].CodeMeaning == kind]


def value(tree, meaning):
    """The value of the first such item."""
    found = items(tree, meaning)[0]
    match found.ValueType:
        case "CODE":
            return found.ConceptCodeSequence[0].CodeMeaning
        case "NUM":
            return float(found.MeasuredValueSequence[0].NumericValue)
        case "SCOORD":
            return list(found.GraphicData)
        case _:
            return found.get("TextValue") or found.UID
