"""How fast the node and Orthanc, with its default settings, take images durably."""

import os
from contextlib import ExitStack

from tests.benchmarks.speed.studies import renewed
from tests.benchmarks.speed.timing import seconds, summary
from tests.support.peers import Node, Orthanc, finish, storescu, table


def megabytes_a_second(port, called, study):
    def send():
        stored, output = finish(storescu(port, study.paths, called=called))
        assert stored == len(study.paths), output

    os.sync()
    return sum(each.stat().st_size for each in study.paths) / 1e6 / seconds(send)


def started(stack, folder, first, *tables):
    folder.mkdir()
    node = Node(folder).configure(*tables, trials=64).start()
    stack.callback(node.process.kill)
    node.send(renewed(first, folder).paths)
    node.wait_until_idle(runs=0)
    return node


def time_receiving(studies, folder):
    with ExitStack() as stack:
        pacs = Orthanc(folder).start(SyncStorageArea=True)
        stack.callback(pacs.process.kill)
        megabytes_a_second(pacs.port, "PACS", renewed(studies[0], folder))
        busy = started(stack, folder / "busy", studies[0])
        idle = started(stack, folder / "idle", studies[0], table("[[routes]]", name="a", skip=True))
        # In turns, since a shared machine's speed drifts.
        peers = (pacs.port, "PACS"), (idle.port, "MAMMOCAD")
        turns = [[megabytes_a_second(*peer, each) for peer in peers] for each in studies]
        meanwhile = [megabytes_a_second(busy.port, "MAMMOCAD", each) for each in studies]
    orthanc, alone = zip(*turns, strict=True)
    print(f"Orthanc: {summary(orthanc, 0)} MB/s")
    print(f"The node: {summary(alone, 0)} MB/s, {summary([b / a for a, b in turns])} times that")
    print(f"The node, analysing meanwhile: {summary(meanwhile, 0)} MB/s")
