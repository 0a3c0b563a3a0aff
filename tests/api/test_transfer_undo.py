from errata.transfer import undo as undoing
from errata_functions.routes import files
from tests.support.app import local_only
from tests.support.transfer import contents, import_file, import_steps, outcomes


def imported(admin, file):
    return import_steps(admin, file, file_name="faq.csv")[0]["import_id"]


def undo(admin, import_id):
    """How many were removed and restored, and why each of the others stays."""
    steps, cursor = [], None
    while not steps or cursor:
        steps.append(admin.post(f"/api/imports/{import_id}/undo", {"cursor": cursor}))
        cursor = steps[-1]["next_cursor"]
    left = {one["question"]: one["reason"] for step in steps for one in step["left"]}
    return sum(step["removed"] for step in steps), sum(step["restored"] for step in steps), left


def test_an_import_is_undone_as_a_whole(app, monkeypatch):
    monkeypatch.setattr(undoing, "_STEPS_A_CALL", 25)
    monkeypatch.setattr(files, "_SECONDS", 0)
    app.admin.correct("Hours?", "At 9.", tags=["shop"], correct_answer_source="door")
    app.admin.correct("Same?", "Yes.")
    before = contents(app.admin)
    rows = "".join(f"Plan {n}?,Blue.,,,\n" for n in range(30))
    file = (
        f"question,answer,variants,source,status\nHours?,At 10.,When?,web,\nSame?,Yes.,,,\nSoon?,No.,,,pending\n{rows}"
    )
    import_id = imported(app.admin, file)
    (listed,) = app.admin.items("/api/imports")
    assert (listed["id"], listed["file_name"], listed["created"], listed["updated"]) == (import_id, "faq.csv", 31, 1)

    assert undo(app.admin, import_id) == (31, 1, {})
    assert contents(app.admin) == before
    assert [app.admin.lookup(one)["answer"] for one in ("Hours?", "When?", "Plan 3?")] == ["At 9.", None, None]
    assert (app.admin.stats()["corrections"], app.admin.items("/api/review")) == (2, [])
    assert app.admin.items("/api/imports")[0]["undone"] == 32

    assert outcomes(import_file(app.admin, file)) == ["updated", "unchanged", *["created"] * 31]
    assert undo(app.admin, import_id) == (0, 0, {})


@local_only
def test_what_was_changed_since_stays_until_that_change_is_undone_too(make_app):
    app = make_app(moderation="review")
    first = imported(app.admin, "q,a\nEdited?,1.\nImported again?,1.\nProposed for?,1.\nUntouched?,1.\n")
    app.admin.correct("Edited?", "By hand.")
    second = imported(app.admin, "q,a\nImported again?,2.\n")
    app.visitor().correct("Proposed for?", "Better.")
    removed, _, left = undo(app.admin, first)
    assert (removed, set(left)) == (1, {"Edited?", "Imported again?", "Proposed for?"})
    assert (undo(app.admin, second), undo(app.admin, first)[0]) == ((0, 1, {}), 1)
    assert {one["correct_answer"] for one in contents(app.admin).values()} == {"By hand.", "1."}


@local_only
def test_what_was_out_of_service_is_so_again(make_app):
    app = make_app(flag_threshold=-1)
    app.admin.correct("Withdrawn?", "Old.")
    voter = app.visitor()
    voter.vote(voter.lookup("Withdrawn?"), "down")
    app.restart(moderation="review")
    app.visitor().correct("Fulfilled?", "Yes.")
    app.visitor().correct("Overruled?", "Perhaps.")
    before = contents(app.admin)
    import_id = imported(app.admin, "q,a\nFulfilled?,Yes.\nOverruled?,No.\nWithdrawn?,New.\n")
    assert undo(app.admin, import_id) == (0, 3, {})
    assert contents(app.admin) == before
    assert sorted(item["kind"] for item in app.admin.items("/api/review")) == ["correction", "correction", "disputed"]
    assert [app.admin.lookup(one)["answer"] for one in ("Fulfilled?", "Overruled?", "Withdrawn?")] == [None] * 3


@local_only
def test_batches_with_one_id_are_one_import_of_one_space_for_thirty_days(app):
    first = app.admin.post("/api/import", {"rows": [{"q": "A?", "a": "1."}]})["import_id"]
    app.admin.post("/api/import", {"rows": [{"q": "A?", "a": "2."}, {"q": "B?", "a": "2."}], "import_id": first})
    assert app.admin_in("other").send("POST", f"/api/imports/{first}/undo", {}).status == 404
    assert undo(app.admin, first) == (2, 0, {})
    app.clock.advance(31 * 86_400)
    assert app.admin.send("POST", f"/api/imports/{first}/undo", {}).status == 404
    assert app.admin.items("/api/imports") == []
