"""How fast the node and Orthanc, with its default settings, take images durably."""

import os

from tests.benchmarks.speed.studies import renewed
from tests.benchmarks.speed.timing import seconds, summary
from tests.support.peers import Node, Orthanc, finish, storescu, table


def megabytes_a_second(port, called, study):
    def send():
        stored, output = finish(storescu(port, study.paths, called=called))
        assert stored == len(study.paths), output

    os.sync()
    return sum(each.stat().st_size for each in study.paths) / 1e6 / seconds(send)


def time_receiving(studies, folder):
    pacs, rates = Orthanc(folder), {}
    try:
        pacs.start(SyncStorageArea=True)
        rates["Orthanc"] = [megabytes_a_second(pacs.port, "PACS", each) for each in studies]
    finally:
        pacs.process.kill()
    skipping = table("[[routes]]", name="all", skip=True)
    for title, tables in (("The node alone", [skipping]), ("The node, analysing meanwhile", [])):
        (folder / title).mkdir()
        node = Node(folder / title).configure(*tables, trials=64).start()
        try:
            first = renewed(studies[0], folder)  # made while the workers load
            node.send(first.paths)
            rates[title] = [megabytes_a_second(node.port, "MAMMOCAD", each) for each in studies]
        finally:
            node.process.kill()
    for title, each in rates.items():
        print(f"{title}: {summary(each, 0)} MB/s")
