"""The console through HTTP: who may do what, and what each route does."""

import io
import json
import re
import ssl
import zipfile
from contextlib import closing
from datetime import date, timedelta
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from node.console.views import listing
from node.imaging.building import item
from tests.support.images import (
    FEW_TRIALS,
    as_bytes,
    changed,
    left_cc,
    study,
    thumbnail,
    truncated,
    with_pixels,
)
from tests.support.peers import mammocad, wait_for
from tests.support.web import PASSWORD, Client, first_finding


def share(tmp_path, **more):
    (tmp_path / "share").mkdir(exist_ok=True)
    return [{"name": "share", "folder": tmp_path / "share", "results": ["cad-sr"]} | more]


def test_a_change_needs_its_own_page_and_the_right_role(bench, console):
    bench.answer(thumbnail())
    client, retry = console(), "/api/studies/1/retry"
    login = client.call("POST", "/api/login", {"name": " Administrator", "password": PASSWORD})
    assert {"HttpOnly", "SameSite=lax"} <= set(login.headers["Set-Cookie"].split("; "))
    browser = Client(client.url, {"Cookie": login.headers["Set-Cookie"].split(";")[0]})
    page = browser.call("GET", "/")
    assert page.headers["Cache-Control"] == "no-store"
    token = re.search(rb'csrf-token" content="(.+?)"', page.content)[1].decode()
    for headers, status in [
        ({}, 403),
        ({"X_CSRF_Token": "guess"}, 403),
        ({"X_CSRF_Token": token, "Sec_Fetch_Site": "same-site"}, 403),
        ({"X_CSRF_Token": token, "Sec_Fetch_Site": "same-origin"}, 200),
    ]:
        assert browser.call("POST", retry, **headers).status == status
    assert browser.call("POST", "/api/logout", X_CSRF_Token=token).status == 200
    assert browser.call("GET", "/api/studies").status == 401

    viewer = client.as_user("viewer")
    for path in (
        retry,
        "/api/studies/1/resend",
        "/api/studies/1/reprocess",
        "/api/destinations/pacs/echo",
    ):
        assert viewer.call("POST", path).status == 403
    assert viewer.call("GET", "/api/export").status == 403
    assert b'data-post="/api/studies' not in viewer.get("/studies/1")

    form = json.dumps({"name": "viewer", "password": PASSWORD})  # what another site's form can send
    refusal = client.call("POST", "/api/login", form, Content_Type="text/plain")
    assert (refusal.status, PASSWORD.encode() in refusal.content) == (422, False)
    assert client.call("POST", "/api/login", {"name": "x" * 20_000}).status == 413
    assert client.call("POST", "/api/login", {"name": PASSWORD, "password": ""}).status == 401
    assert bench.ask("SELECT actor FROM audit WHERE action = 'refused'") == [
        "user unknown at 127.0.0.1"
    ]
    assert b'data-then="/"' in client.get("/login?next=//elsewhere.test")


def test_tls_and_a_declared_proxy(bench, console, certificates):
    own = {
        "certificate": certificates.node.certificate,
        "private_key": certificates.node.private_key,
    }
    client = console(console=own | {"proxy": "127.0.0.2"})
    client.context = ssl.create_default_context(cafile=certificates.node.trusted)
    client.context.verify_flags = ssl.VERIFY_DEFAULT
    credentials = {"name": "viewer", "password": PASSWORD}
    for client.source in ("127.0.0.2", "127.0.0.3"):
        answer = client.call(
            "POST", "/api/login", credentials, X_Forwarded_For="1.1.1.1, 192.0.2.7"
        )
        assert "; Secure" in answer.headers["Set-Cookie"]
    assert bench.ask("SELECT actor FROM audit ORDER BY id") == [
        "user viewer at 192.0.2.7",
        "user viewer at 127.0.0.3",
    ]


def test_users_are_made_on_the_command_line(node):
    def user(*arguments, password=PASSWORD):
        return mammocad("user", *arguments, "--config", node.config, input=password + "\n")

    node.configure()
    assert "12 to 256 characters" in user("add", "ada", password="short").stderr
    assert user("add", "Ada", "--role", "administrator").returncode == 0
    assert "already" in user("add", "ada").stderr
    assert user("list").stdout == "ada  administrator\n"
    [stored] = node.ask("SELECT password_hash FROM users")
    assert stored.startswith("$argon2id$")
    assert user("password", "ada").returncode == 0
    assert node.ask("SELECT password_hash FROM users") != [stored]
    assert (user("remove", "ada").returncode, node.ask("SELECT id FROM users")) == (0, [])


def test_searching_filtering_sorting_and_paging(bench, console, monkeypatch):
    clear, marked, *_ = study(SpecificCharacterSet="ISO_IR 192")
    bench.answer(changed(clear, PatientName="Müller^Éva", AccessionNumber="100%"))
    bench.answer(changed(marked, StudyInstanceUID="1.2.3", StudyDate="20200101"))
    bench.answer(truncated(left_cc(AccessionNumber="1000")))
    bench.answer(thumbnail(SOPClassUID=uid.CTImageStorage))
    bench.deliver()
    viewer = console().as_user("viewer")

    def numbers(query):
        return [row["number"] for row in viewer.get(f"/api/studies?{query}")["rows"]]

    assert numbers("") == [4, 3, 2, 1]
    assert numbers("sort=suspicion") == [3, 2, 1, 4]
    assert numbers("search=eva,+MULL") == numbers(f"search={quote('0%')}") == [1]
    assert (
        numbers("search=1.2.3")
        == numbers("show=marked")
        == numbers("first=&last=2020-01-01")
        == [2]
    )
    assert numbers("show=attention") == [3]
    monkeypatch.setattr(listing, "PAGE_SIZE", 3)
    assert [viewer.get(f"/api/studies?page={n}")["has_more"] for n in (1, 2)] == [True, False]
    assert numbers("page=2") == [1]
    for number in (1, 2, 3, 4):
        viewer.get(f"/studies/{number}"), viewer.get(f"/api/studies/{number}")
    assert bench.ask("SELECT study_id FROM audit WHERE action = 'viewed' ORDER BY id") == [
        None,
        1,
        2,
        3,
        4,
    ]
    assert viewer.call("GET", f"/studies/{10**30}").status == 404


@pytest.mark.parametrize("turn", [0, 1])
def test_marks_hang_on_their_lesion_however_the_image_is_stored(bench, console, turn):
    image = left_cc(ImageLaterality="R", PatientOrientation=["A", "L"])
    if turn:
        image.set_pixel_data(
            image.pixel_array.T.copy(), "MONOCHROME2", 12, generate_instance_uid=False
        )
        image.PatientOrientation = ["L", "A"]
    bench.configure(analysis=FEW_TRIALS.model_dump())
    bench.answer(image)
    viewer = console().as_user("viewer")
    *_, finding = first_finding(viewer)
    usual, wide = (viewer.get(f"/api{finding}{query}") for query in ("", "?coverage=0.99"))
    assert np.allclose(usual["crop"]["centre_mm"], (-62, 84), atol=1.5)
    spreads = [each["finding"]["quantities"][0]["uncertainty"] for each in (usual, wide)]
    assert spreads[1]["low"] < spreads[0]["low"]

    full = viewer.call("GET", "/api/studies/1/images/1/pixels")
    grey = np.frombuffer(full.content, "<u2").reshape(-1, int(full.headers["X-Columns"]))
    assert np.array_equal(np.rint(grey[:, ::-1] / 65535 * 4095), left_cc().pixel_array)
    crop = np.array(Image.open(io.BytesIO(viewer.get(f"/api{finding}/crop.png"))))
    rows, columns = np.nonzero(crop > 160)
    assert np.allclose([rows.mean(), columns.mean()], len(crop) / 2, rtol=0.1)


def test_resend_release_and_download(bench, console, tmp_path):
    bench.configure(destinations=share(tmp_path))
    bench.answer(left_cc(StudyDate="20000101"))
    administrator = console(studies={"settle_seconds": 0}).as_user("administrator")
    assert administrator.get("/api/studies/1/standing")["progress"]["remedy"] == "release"
    assert administrator.call("POST", "/api/studies/1/resend").status == 409
    bench.change("UPDATE studies SET last_object_at = 1")
    for action in ("reprocess", "resend"):
        administrator.post(f"/api/studies/1/{action}")
        [sent] = wait_for(lambda: list(tmp_path.glob("share/*/*.dcm")))
        wait_for(lambda: bench.delivery_states() == [{"delivered"}])
        assert administrator.get("/api/studies/1/revisions/1/files/cad-sr.dcm") == sent.read_bytes()
        sent.unlink()
    for name in ("..%2F..%2F..%2Fledger.sqlite", "study.png"):
        assert administrator.call("GET", f"/api/studies/1/revisions/1/files/{name}").status == 404


def test_an_upload_is_never_sent_and_never_touches_the_study_that_it_copies(
    bench, console, tmp_path
):
    bench.configure(destinations=share(tmp_path))
    bench.answer(image := left_cc())
    bench.deliver()
    routes = [{"name": "through", "forward": "share"}, {"name": "none", "skip": True}]
    client = console(routes=routes, limits={"object_megabytes": 5}).as_user("administrator")

    def upload(content):
        return client.call("POST", "/api/uploads?batch=12345678", content)

    assert upload(as_bytes(changed(image, PatientID="EDITED"))).json["study"] == 2
    assert upload(b"text").json == upload(b"").json == {"detail": "not a DICOM file"}
    assert (
        "not a 2D mammogram"
        in upload(as_bytes(thumbnail(SOPClassUID=uid.CTImageStorage))).json["detail"]
    )
    assert upload(bytes(5_000_001)).status == 413
    client.post("/api/studies/2/reprocess")
    wait_for(lambda: bench.ask("SELECT state FROM requests") == ["done"])
    assert bench.delivery_states() == [{"delivered"}, "uploaded"]
    assert bench.ask("SELECT count(*) FROM deliveries WHERE study_id = 2") == [0]
    assert bench.ask("SELECT sum(images) FROM device_weeks") == [1]
    assert not any(bench.spool.incoming.iterdir())
    assert upload(as_bytes(image)).json["study"] == 3  # another patient under the same UIDs
    bench.keep_house(days=31)
    assert bench.ask("SELECT state FROM studies WHERE id < 3") == ["closed", "forgotten"]


def test_an_export_names_nobody_and_assess_says_how_it_was_labelled(bench, console, tmp_path):
    secrets = {
        "PatientName": "SECRETNAME^X",
        "PatientID": "SECRETID",
        "PatientBirthDate": "19610203",
        "AccessionNumber": "SECRETACC",
        "InstitutionName": "SECRETPLACE",
        "StationName": "SECRETSTATION",
        "DeviceSerialNumber": "SECRETSERIAL",
        "ImageComments": "SECRETREMARK",
        "OperatorsName": "SECRETPERSON",
    }
    images = study(**secrets)
    images[0].ViewCodeSequence[0].CodeMeaning = "SECRETMEANING"
    images[0].private_block(0x0009, "SECRETVENDOR", create=True).add_new(1, "LO", "SECRETPRIVATE")
    images[1].VOILUTSequence = [item(LUTExplanation="SECRETTABLE")]
    images[3].BurnedInAnnotation = "YES"
    bench.answer(*images)
    bench.deliver()
    client = console().as_user("administrator")
    result, _, finding = first_finding(client)
    assert (
        "First agree or disagree with L CC mass 1"
        in client.call("POST", f"/api{result}/finish", {"is_finished": True}).json["detail"]
    )
    client.post(f"/api{finding}/say", say="agree")
    client.post(f"/api{result}/images/4/findings/mass-1/say", say="disagree")
    client.post(f"/api{result}/images/1/missed", kind="mass", box=[300.5, 400, 250, 450])
    assert (
        client.call(
            "POST", f"/api{result}/images/1/missed", {"kind": "mass", "box": [-9, 0, -1, 9]}
        ).status
        == 422
    )
    assert b"mass" not in zipfile.ZipFile(io.BytesIO(client.get("/api/export"))).read("lesions.csv")
    client.post(f"/api{result}/finish", is_finished=True)
    at_a, at_d = (client.post(f"/api{result}/density", density=x)["asymmetry"] for x in "ad")
    assert len(at_a) == len(at_d) == 2
    bench.keep_house(days=100)

    archive = zipfile.ZipFile(io.BytesIO(client.get("/api/export")))
    everything = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    uids = [x.value for each in images for x in each if x.VR == "UI" and x.keyword != "SOPClassUID"]
    for identifier in ("SECRET", "19610203", images[0].StudyDate, "administrator", *uids):
        assert identifier.encode() not in everything
    assert b"burned-in text,1" in archive.read("left-out.csv")
    assert b"-1.dcm,mass,250.0,400.0,301.0,450.0,reader-1" in archive.read("lesions.csv")

    (config := tmp_path / "node.toml").write_text(f'data_dir = "{bench.spool.data_dir}"')
    mammocad("export", "--out", tmp_path / "written", "--config", config, check=True)
    for name in ("images.csv", "lesions.csv", "left-out.csv"):
        assert (tmp_path / "written" / name).read_bytes() == archive.read(name)

    archive.extractall(tmp_path / "labels")
    out = bench.spool.data_dir / "assessments" / "first"
    printed = mammocad(
        "assess", tmp_path / "labels", "--out", out, "--trials", 0, check=True
    ).stdout
    assert "3 images listed: 3 analysed" in printed
    assert "The labels of 3 images were made with the CAD's marks in view" in printed
    [device] = client.get("/api/devices")["devices"]
    assert [(x["images"], x["had_marks_in_view"]) for x in device["assessments"]] == [(3, True)]
    assert device["assessments"][0]["is_of_these_models"]


def test_a_drifting_detector_shows(bench, console):
    rng, image = np.random.default_rng(0), left_cc()
    noisy = (image.pixel_array > 0) * (
        image.pixel_array + rng.normal(0, 150, image.pixel_array.shape)
    )
    for weeks_ago, pixels in [
        (2, image.pixel_array),
        (1, image.pixel_array),
        (0, noisy.clip(0, 4095)),
    ]:
        day = (date.today() - timedelta(weeks=weeks_ago)).strftime("%Y%m%d")
        bench.answer(with_pixels(left_cc(StudyDate=day), pixels.astype("u2")))
    bench.reprocess()
    bench.change("UPDATE device_weeks SET images = 20 * images, marks = 20 * marks")
    viewer = console().as_user("viewer")
    [device] = viewer.get("/api/devices")["devices"]
    assert [(x["images"], x["marks_per_image"]) for x in device["weeks"][:2]] == [(20, 1), (20, 1)]
    assert device["weeks"][2]["relative_noise"] > 1.3 > 1 > device["weeks"][0]["relative_noise"]
    assert b"times the usual" in viewer.get("/devices")


def test_the_manual_lists_every_route_of_the_api(console):
    paths = console().as_user("viewer").get("/api/openapi.json")["paths"]
    offered = {
        f"{method.upper()} {path}" for path, x in paths.items() for method in x if "/api" in path
    }
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    manual = manual.replace("FINDING", "RESULT/images/{image}/findings/{finding}")
    manual = manual.replace("RESULT", "/api/studies/{number}/revisions/{revision}")
    assert set(re.findall(r"^\| `(\w+ /[^`?]+)", manual, re.MULTILINE)) == offered


def test_a_stalled_upload_is_dropped(bench, console):
    client = console(limits={"idle_seconds": 1}).as_user("viewer")
    with closing(HTTPConnection(client.url.removeprefix("http://"), timeout=60)) as connection:
        headers = client.headers | {"Content-Length": "1000"}
        connection.request("POST", "/api/uploads?batch=12345678", b"only this", headers)
        assert connection.getresponse().status == 408
    assert not any(bench.spool.incoming.iterdir())


def test_what_is_not_known_never_looks_fine(bench, console):
    bench.answer(left_cc(ImagerPixelSpacing=None))
    bench.answer(truncated(left_cc()), left_cc(ImageLaterality=None))
    right, left, *_ = study()
    bench.answer(changed(right, AccessionNumber="A1"), changed(left, PatientID="OTHER"))
    bench.deliver()
    viewer = console().as_user("viewer")

    def words(query):
        rows = viewer.get(f"/api/studies?{query}")["rows"]
        return {row["number"]: row["progress"]["word"] for row in rows}

    assert words("show=attention") == {1: "Not analysed", 2: "Incomplete", 4: "Held"}
    assert words("search=other+a1") == {4: "Held"}
    assert b"its side is not known" in viewer.get("/studies/3")
    assert b", OTHER</small>" in viewer.get("/studies/4")
    bench.keep_house(days=31)
    assert words("")[2] == "Not analysed"


def test_a_withdrawn_result_keeps_its_patient_and_side_and_doubt_stops_a_resend(bench, console):
    bench.answer(image := left_cc(PatientID="WRONG"))
    bench.answer(changed(image, PatientID="RIGHT", ImageLaterality="R"))
    bench.deliver()
    client = console().as_user("administrator")
    for query, patient, side in [("?revision=1", "WRONG", "left"), ("", "RIGHT", "right")]:
        view = client.get(f"/api/studies/1{query}")
        assert [each["id"] for each in view["patients"]] == [patient]
        assert view["pairs"][0][side]["marks"]
    assert bench.ask("SELECT sum(images) FROM device_weeks") == [1]
    assert client.get("/api/studies/1/standing")["can_resend"]
    bench.change(
        "INSERT INTO requests SELECT 1, uid, NULL, 'always', 0, 1, 0, 'done', 0, 0, 0,"
        " 'the archive has the study under another patient' FROM studies"
    )
    assert client.call("POST", "/api/studies/1/resend").status == 409
