"""Grayscale Softcopy Presentation States: the marks on the original images (PS3.3 A.33.1)."""

from collections.abc import Mapping

import numpy as np
from pydicom import Dataset, uid

from node import RESEARCH_NAME
from node.imaging.attributes import numbers, text
from node.imaging.building import item
from node.imaging.greyscale import first_lut, is_inverted, rescale, voi_kind
from node.imaging.spacing import Spacing
from node.reports.picture import stand_off
from node.results import wording
from node.results.content import graphic
from node.results.document import Document
from node.results.envelope import new_instance, new_series, referenced
from processing.records import Finding

LAYER = "RESEARCH CAD"
SHORT_TEXT_LIMIT = 1024  # of the VR ST


def presentation_states(document: Document, headers: Mapping[str, Dataset]) -> list[Dataset]:
    """Return a state for each image that was meant for display; their windows differ."""
    series = new_series(document, headers, modality="PR", offset=3, title="annotations")
    shown = [
        each for each in document.result.images if not document.images[each].acquisition.is_raw
    ]
    return [
        _state(document, series, sop_uid, headers[sop_uid], number)
        for number, sop_uid in enumerate(shown, 1)
        if all((headers[sop_uid].get(side) or 0) > 1 for side in ("Rows", "Columns"))
    ]


def _state(
    document: Document, series: Dataset, sop_uid: str, header: Dataset, number: int
) -> Dataset:
    source = document.images[sop_uid]
    spacing = source.acquisition.spacing
    assert spacing, "an image without spacing is not analysed"
    state = new_instance(
        series,
        uid.GrayscaleSoftcopyPresentationStateStorage,
        number,
        Laterality=None,
        ContentLabel="RESEARCH_CAD",
        ContentDescription=f"{RESEARCH_NAME} {source.label}"[:64],
        ContentCreatorName=None,
        PresentationCreationDate=series.SeriesDate,
        PresentationCreationTime=series.SeriesTime,
        ReferencedSeriesSequence=[
            item(
                SeriesInstanceUID=source.reference.series_uid,
                ReferencedImageSequence=[referenced(source.reference)],
            )
        ],
        DisplayedAreaSelectionSequence=[_whole_image(header, spacing)],
        GraphicLayerSequence=[item(GraphicLayer=LAYER, GraphicLayerOrder=1)],
        GraphicAnnotationSequence=[
            item(GraphicLayer=LAYER, TextObjectSequence=[_legend(document, sop_uid)]),
            *(
                _annotation(m, header, spacing)
                for m in document.result.images[sop_uid].required_marks
            ),
        ],
        PresentationLUTShape="INVERSE" if is_inverted(header) else "IDENTITY",
    )
    state.update(_modality_lut(header))
    state.update(_voi_lut(header))
    return state


def _whole_image(header: Dataset, spacing: Spacing) -> Dataset:
    return item(
        DisplayedAreaTopLeftHandCorner=[1, 1],
        DisplayedAreaBottomRightHandCorner=[header.Columns, header.Rows],
        PresentationSizeMode="SCALE TO FIT",
        PresentationPixelSpacing=[f"{spacing.y_mm:.6g}", f"{spacing.x_mm:.6g}"],
    )


def _modality_lut(header: Dataset) -> Dataset:
    """A state's transforms replace the image's own, so they have to be repeated."""
    if lut := first_lut(header, "ModalityLUTSequence"):
        return item(ModalityLUTSequence=[lut])
    slope, intercept = (f"{value:.10g}" for value in rescale(header))
    return item(
        RescaleSlope=slope,
        RescaleIntercept=intercept,
        RescaleType=text(header, "RescaleType") or "US",
    )


def _voi_lut(header: Dataset) -> Dataset:
    """One of the image's own VOI transforms: a state may hold no more."""
    match voi_kind(header):
        case "window":
            voi = item(
                **{k: f"{numbers(header, k)[0]:.10g}" for k in ("WindowCenter", "WindowWidth")}
            )
            if function := text(header, "VOILUTFunction"):
                voi.VOILUTFunction = function
        case "lut":
            voi = item(VOILUTSequence=[first_lut(header, "VOILUTSequence")])
        case "range":
            return Dataset()
    return item(SoftcopyVOILUTSequence=[voi])


def _legend(document: Document, sop_uid: str) -> Dataset:
    lines = [
        document.titled("RESEARCH USE ONLY", ", "),
        wording.LIMITS,
        *wording.gaps(document, besides_uid=sop_uid),
        *wording.image_lines(document.result.images[sop_uid]),  # last, as the text may be cut short
    ]
    return item(
        UnformattedTextValue="\r\n".join(lines)
        .encode("ascii", "replace")
        .decode()[:SHORT_TEXT_LIMIT],
        BoundingBoxAnnotationUnits="DISPLAY",
        BoundingBoxTopLeftHandCorner=[0.02, 0.85],
        BoundingBoxBottomRightHandCorner=[0.98, 1.0],
        BoundingBoxTextHorizontalJustification="LEFT",
    )


def _annotation(mark: Finding, header: Dataset, spacing: Spacing) -> Dataset:
    ring = np.clip(stand_off(mark, (spacing.x_mm, spacing.y_mm)), 0, [header.Columns, header.Rows])
    kind, data = graphic(ring.tolist())
    outline = item(
        GraphicAnnotationUnits="PIXEL",
        GraphicDimensions=2,
        NumberOfGraphicPoints=len(data) // 2,
        GraphicData=data,
        GraphicType=kind,
        GraphicFilled="N",
    )
    label = item(
        UnformattedTextValue=wording.mark_label(mark),
        AnchorPointAnnotationUnits="PIXEL",
        AnchorPoint=ring[ring[:, 1].argmax()].tolist(),
        AnchorPointVisibility="N",
    )
    return item(GraphicLayer=LAYER, GraphicObjectSequence=[outline], TextObjectSequence=[label])
