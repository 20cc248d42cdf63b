"""A site's certificate authority, and one that it does not trust."""

import subprocess
from types import SimpleNamespace

from node.config.peers import Tls
from tests.support import needs
from tests.support.peers import HOST


def site_certificates(folder):
    def issue(name, authority=None, alternative=f"IP:{HOST}"):
        command = [needs.program("openssl", "openssl"), "req", "-x509", "-newkey", "rsa:2048"]
        command += [
            "-nodes",
            "-subj",
            f"/CN={name}",
            "-keyout",
            f"{name}.key",
            "-out",
            f"{name}.pem",
        ]
        if authority:
            command += ["-CA", f"{authority}.pem", "-CAkey", f"{authority}.key"]
            command += ["-addext", f"subjectAltName={alternative}"]
            command += ["-addext", "basicConstraints=CA:FALSE"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        own = {"certificate": folder / f"{name}.pem", "private_key": folder / f"{name}.key"}
        return Tls(**own, trusted=folder / "site.pem")

    issue("site"), issue("elsewhere")
    return SimpleNamespace(
        node=issue("node", "site"),
        pacs=issue("pacs", "site"),
        misnamed=issue("misnamed", "site", "DNS:archive.test"),
        stranger=issue("stranger", "elsewhere"),
    )


def dcmtk_options(tls):
    return ["+tls", tls.private_key, tls.certificate, "+cf", tls.trusted]
