"""A ledger with a long past, made by copying the rows of one real, delivered study."""

from sqlalchemy import text

from node.ledger import overview
from node.ledger.tables import Base
from node.pacs.courier import Courier
from node.work.wishes import Search


def lengthen(ledger, studies):
    """Study 1 is the pattern. Its long columns are copied cut short, or this would fill a disk."""
    own = {
        "studies": {
            "uid": "uid || '.' || n",
            "accession": "'A' || n",
            "patient_name": "'PHANTOM, ' || n",
            "search_text": "'phantom ' || n || ' a' || n",
            "score": "(n * 7919 % 1000) / 1000.0",
            "rank": "(n * 7919 % 1000) / 1000.0",
            "study_date": "date(study_date, -(n / 100) || ' days')",
            "last_object_at": "last_object_at - n",
        },
        "instances": {"sop_uid": "sop_uid || '.' || n", "analysis": "substr(analysis, 1, 200)"},
        "runs": {"document": "substr(document, 1, 200)"},
        "deliveries": {
            "sop_uid": "sop_uid || '.' || n",
            "run_id": "(SELECT id FROM runs WHERE study_id = n)",
        },
        "audit": {},
    }
    numbers = f"WITH RECURSIVE c(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM c WHERE n < {studies})"
    with ledger.transaction() as session:
        for table, changes in own.items():
            changes = {"study_id": "n", "file": "file || n"} | changes
            names = [each.name for each in Base.metadata.tables[table].columns if each.name != "id"]
            values = ", ".join(changes.get(name, name) for name in names)
            is_pattern = "id = 1" if table == "studies" else "study_id = 1"
            session.execute(
                text(
                    f"{numbers} INSERT INTO {table} ({', '.join(names)})"
                    f" SELECT {values} FROM c CROSS JOIN {table} WHERE {is_pattern}"
                )
            )


def daily_work(bench, image):
    """What must not slow down, by name."""

    def status():
        with bench.ledger.reading() as session:
            overview.totals(session, bench.config)
            return overview.summaries(session, overview.notable_studies(session, 20))

    def scheduling():
        bench.now += 60
        bench.scheduler.step()
        bench.reprocessor.step()

    courier = Courier(bench.config, bench.config.destinations[0], bench.ledger, bench.clock)
    return {
        "receiving": lambda: bench.receive(image()),
        "status": status,
        "scheduling": scheduling,
        "planning": bench.due,
        "looking for deliveries": courier.step,
        "finding an accession number": lambda: Search(bench.config, bench.ledger).choose(
            [], ["A50"], None, 1
        ),
    }


EVERY_MINUTE = {
    "name": "often",
    "cron": "* * * * *",
    "take": ["failed", "outdated"],
    "deliver": "never",
}
