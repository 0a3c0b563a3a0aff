"""What the admin does with memos."""

from errata.errors import Conflict, Invalid, NotFound
from errata.language.keywords import Keywords, has_tag
from errata.language.normalise import question_id
from errata.memos import life
from errata.memos.content import as_written
from errata.ports import Space
from errata.records.memos import KIND, Memo, Status
from errata.records.provenance import Provenance
from errata.storage.reader import Reader, Records, listed
from errata.storage.transactions import Transaction, transact


def search(
    space: Space, after: str | None, limit: int, *, status: Status | None, tag: str | None, text: str | None
) -> Records[Memo]:
    """Cancelled memos are listed only when asked for."""
    words = Keywords(text)

    def keep(memo: Memo) -> bool:
        return (
            (memo.status == status if status else memo.status != "cancelled")
            and has_tag(memo.tags, tag)
            and words.occur_in(memo.prompt, *(each.text for each in memo.elements), *memo.tags, *memo.phrases)
        )

    return listed(space.store, Memo, f"{space.name}#memos", after, limit, keep)


def edit(
    space: Space,
    memo_id: str,
    *,
    prompt: str | None,
    content: str | None,
    tags: list[str] | None,
    phrases: list[str] | None = None,
    shared: bool | None = None,
    every_scope: bool = False,
    prompt_public: bool | None = None,
) -> Memo:
    """None leaves a field as it is."""
    elements = None if content is None else as_written(content)
    if elements == []:
        raise Invalid("content: must hold more than the results of running something.")

    def work(tx: Transaction) -> Memo:
        memo = get_memo(tx, space.name, memo_id)
        if memo.status == "cancelled":
            raise Conflict("This memo was cancelled; a new up-vote makes it again.")
        before = memo.model_copy()
        if prompt and prompt != memo.prompt:
            memo.prompt, memo.question_ids, memo.prompt_public = prompt, [question_id(prompt)], True
            life.link_to_question(tx, memo, question_id(prompt))
        memo.elements = elements or memo.elements
        if elements:  # the admin vouches for it as of now
            memo.made_from = Provenance(made_at=space.now(), texts=[memo.life], asker=memo.made_from.asker)
        memo.prompt_public = memo.prompt_public if prompt_public is None else prompt_public
        memo.scope = None if every_scope else memo.scope
        if shared is not None:
            memo.shared, memo.held = shared, False
        if memo.edition != before.edition:
            tx.schedule(KIND, memo.id)
        memo.tags = memo.tags if tags is None else list(dict.fromkeys(tags))
        if phrases is not None:
            memo.phrases, memo.phrases_by_admin = list(dict.fromkeys(phrases)), bool(phrases)
            memo.error = memo.error if memo.status == "failed" else None
            tx.schedule(KIND, memo.id)
        if not memo.says_the_same(before):
            memo.phrases = memo.phrases if memo.phrases_by_admin else []
            life.enqueue(tx, memo)
        tx.put(memo)
        return memo

    return transact(space, work)


def delete(space: Space, memo_id: str) -> None:
    transact(space, lambda tx: life.erase(tx, get_memo(tx, space.name, memo_id)))


def retry(space: Space, memo_id: str) -> Memo:
    def work(tx: Transaction) -> Memo:
        memo = get_memo(tx, space.name, memo_id)
        if memo.status != "failed" and not memo.error:
            raise Conflict(f"Only a failed memo can be retried, and this one is {memo.status}.")
        life.enqueue(tx, memo)
        return memo

    return transact(space, work)


def decide(space: Space, memo_id: str, *, approve: bool) -> None:
    def work(tx: Transaction) -> None:
        memo = get_memo(tx, space.name, memo_id)
        if not memo.awaits_review:
            raise NotFound(f"Memo {memo_id} does not wait for review.")
        (life.approve if approve else life.discard)(tx, memo)

    transact(space, work)


def get_memo(reader: Reader, space: str, memo_id: str) -> Memo:
    if memo := reader.get(Memo, Memo.key_of(space, memo_id)):
        return memo
    raise NotFound(f"No memo has the id {memo_id}.")
