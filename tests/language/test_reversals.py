import pytest

from signet_mcp.language.choices import choices_in, replaced_choice, unexplained_choice
from signet_mcp.language.reversals import find_reversal, reverses, subjects_taken_back

# An earlier sentence, what reverses it, and what does not.
CASES = {
    "we use jest for tests": (
        """we dont use jest anymore | replaced jest with vitest | jest is gone, use vitest
        | no, we use vitest for tests | We don't use Jest any more. | we swiched from jest to mocha
        | we moved off jest | tests run on vitest now | stop using jest | we ditched jest last week
        | use vitest instead of jest | we no longer use jest | forget what i said about jest
        | jest was replaced by vitest | we moved to vitest for tests | we use vitest for tests now
        | nah its vitest for tests | jest has been removed | we used to use jest but now its vitest
        | we're switching from jest to vitest | dropping jest for vitest | we ripped jest out
        | we're not using jest anymore | we dropped jest, can you fix the config?""",
        """we use jest for tests | do we still use jest? | why drop jest | fix the jest config
        | jest is slow | dont use jest for this one | if we dropped jest, what would break
        | we use playwright for e2e tests | the tests are green now | we dont use mocha anymore
        | replaced mocha with jest | jest is gone? | dont run jest yet | we also use msw for tests
        | never use jest for benchmarks | the tests moved to src/__tests__ | jest doesnt work
        | maybe we should replace jest with vitest | i removed the jest cache | the test is gone
        | jest is not finding the tests anymore | we switched to postgres""",
    ),
    "staging db is on port 6432": (
        """staging db moved to 7432 | the staging db is on port 7432 | staging db port is now 7432
        | we moved the staging db to port 7432""",
        """prod db moved to 7432 | staging db is on port 6432 now | staging db is slow now
        | staging db is now postgres 16 | prod db is on port 5432 | connect to the staging db""",
    ),
    "never use axios in this repo, we use ky": (
        """axios is fine now | forget what i said about axios | you can use axios now
        | we use axios now | ky is gone | scrap the axios rule | we switched back to axios""",
        """we dont use axios anymore | axios is gone | is axios fine now | remove axios
        | replaced axios with ky | axios is not ok now | axios is fine for this script""",
    ),
    "never push to main": (
        "you can push to main from now on | pushing to main is allowed now",
        """you can push now | push to main | you can push to staging now | main is fine now
        | dont push to main | you can push to main this time""",
    ),
    "We decided to squash commits on merge.": (
        "We decided not to squash commits on merge. | we dont squash commits anymore",
        "squash these commits | never commit secrets | dont squash yet",
    ),
    "The job queue is procrastinate, backed by Postgres.": (
        "Replaced procrastinate with arq for background jobs. | the job queue is arq now",
        "the job queue is empty now | procrastinate needs a migration",
    ),
    "pull requests go against the develop branch": (
        "We retired develop on Friday. | a couple of weeks ago we got rid of develop",
        "develop was red on Friday | we retired staging last sprint | develop is gone on Fridays",
    ),
    "background jobs all run through Sidekiq": (
        "so over the weekend I ripped out Sidekiq, too costly | back in March we dropped Sidekiq",
        "over the weekend I restarted Sidekiq | we dropped Sidekiq in the nightly report",
    ),
    "we target c++17 becuase of the farm": (
        "farm got upgarded so were on c++20 now",
        "were on c++17 now | does this need c++20",
    ),
    "PDFs are rendered by wkhtmltopdf": (
        "Operations have replaced the PDF renderer with Gotenberg. | wkhtmltpodf is history",
        "PDFs moved to s3 | the PDFs are blurry now",
    ),
    "The billing service uses Postgres": (
        "we migrated the billing service from postgres to mysql",
        "The billing service now uses Redis | the billing service moved to kubernetes",
    ),
    "I live in Lisbon and love hiking": (
        "forget what i said about hiking",
        "I dropped my phone while hiking | my sister moved to Porto | I could stop by Lisbon",
    ),
}


def pairs(side):
    return [(new.strip(), old) for old, lists in CASES.items() for new in lists[side].split("|")]


@pytest.mark.parametrize(("newer", "older"), pairs(0))
def test_a_reversal_is_found_in_any_ordinary_wording(newer, older):
    assert reverses(newer, older)
    assert subjects_taken_back(newer)


@pytest.mark.parametrize(("newer", "older"), pairs(1))
def test_restating_asking_and_mentioning_reverse_nothing(newer, older):
    assert not reverses(newer, older)


def test_the_two_sentences_are_given_verbatim():
    found = find_reversal("Hi. So Exq is history! Port the mailer.", "Odd. Jobs run on Exq. Look?")
    assert found == ("So Exq is history!", "Jobs run on Exq.")


def test_code_and_quoted_lines_are_not_the_writers_words():
    assert reverses("log:\njest is gone", "we use jest")
    assert not reverses("log:\n```\njest is gone\n```\n> jest is gone", "we use jest")


@pytest.mark.parametrize(
    ("sentence", "choice"),
    [
        ("actually we moved to vitest", "vitest"),
        ("We switched to Vitest.", "vitest"),
        ("we use vitest now", "vitest"),
        ("we use vitest", None),
        ("we moved from jest to vitest", None),
        ("have we switched to vitest", None),
    ],
)
def test_a_new_choice_that_names_no_old_one(sentence, choice):
    assert unexplained_choice(sentence) == choice


def test_it_replaces_the_only_choice_or_the_one_that_its_name_hints_at():
    def replaced(name, said):
        return [choice.name for choice in replaced_choice(name, choices_in(said))]

    assert replaced("ruff", "we use black for formatting") == ["black"]
    assert replaced("vitest", "We use pnpm. We use jest for tests.") == ["jest"]
    assert replaced("mocha", "We use pnpm. We use jest for tests.") == []
    assert replaced("jest", "we use jest for tests") == []
