"""The benchmark harness, on made-up data in the official formats, and the set that gates CI."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from evals.recall import longmemeval, memorycode, pasted
from evals.recall.__main__ import main
from evals.recall.running import Selection

pytestmark = pytest.mark.usefixtures("real_model")


def summary(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def test_the_coding_memory_clears_its_floors(tmp_path):
    main(["coding", "--output", str(tmp_path)])
    figures = summary(tmp_path, "coding")
    assert figures["asked"] == figures["of"] > 150


@pytest.fixture
def locomo(tmp_path):
    said = ["I adopted a greyhound.", "I took up the oboe.", *(f"Step {n}." for n in range(3))]
    turns = [{"speaker": "Ana", "dia_id": f"D1:{n}", "text": text} for n, text in enumerate(said)]
    qa = [
        {"question": "Which dog was adopted?", "answer": "greyhound", "evidence": ["D1:0"]},
        {"question": "xyzzy", "answer": "oboe", "evidence": ["D1:1; D9:9"]},
    ]
    sample = {
        "sample_id": "c",
        "conversation": {"session_1": turns, "session_1_date_time": "1:56 pm on 8 May, 2023"},
        "qa": [*(each | {"category": 4} for each in qa), qa[0] | {"category": 5}],
    }
    (tmp_path / "locomo10.json").write_text(json.dumps([sample]))
    return ["locomo", str(tmp_path), "--output", str(tmp_path / "out")]


class Judge(BaseHTTPRequestHandler):
    """Answers with its prompt, and passes a response that holds the reference."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        content = request["messages"][0]["content"]
        if request["model"] == "judge":
            reference, _, response = content.partition("Reference: ")[2].partition("\n")
            content = "Correct." if reference in response else "Incorrect."
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

    def log_message(self, *arguments):
        pass


def test_a_run_resumes_judges_answers_and_fails_under_its_floor(locomo, tmp_path, capsys):
    with HTTPServer(("127.0.0.1", 0), Judge) as stub:
        threading.Thread(target=stub.serve_forever, args=[0.01], daemon=True).start()
        words = [*locomo, "--cache", str(tmp_path / "cache"), "--ablate", "--judge-model", "judge"]
        words += ["--answer-url", f"http://127.0.0.1:{stub.server_port}/v1", "--answer-model", "a"]
        main([*words, "--limit", "1"])
        with pytest.raises(SystemExit, match=r"recall@10 is 0\.5, under its floor"):
            main([*words, "--resume"])
        stub.shutdown()
    assert capsys.readouterr().err.count("Asked 1, 0 to go") == 2
    figures = summary(tmp_path / "out", "locomo")
    assert figures["all"]["answer_correct"]["mean"] == 0.5
    assert figures["ablations"]["keywords alone"] == {"recall@10": 0.5}
    records = (tmp_path / "out" / "locomo.jsonl").read_text()
    assert [json.loads(line)["ranks"] for line in records.splitlines()] == [[1], [None]]
    assert "greyhound" not in records


def test_a_missing_data_set_is_named(tmp_path):
    with pytest.raises(SystemExit, match=r"holds no locomo10\.json"):
        main(["locomo", str(tmp_path)])


def longmemeval_item(turns):
    return {
        "question_id": "q",
        "question_type": "multi-session",
        "question": "?",
        "answer": 1,
        "question_date": "2023/05/30 (Tue) 23:40",
        "haystack_session_ids": ["answer_1"],
        "haystack_dates": ["2023/05/20 (Sat) 02:21"],
        "haystack_sessions": [turns],
        "answer_session_ids": ["answer_1"],
    }


def test_no_longmemeval_label_reaches_the_product(tmp_path):
    item = longmemeval_item([{"role": "user", "content": "Hello", "has_answer": True}])
    items = [item, item | {"question_id": "q_abs"}]
    (tmp_path / "longmemeval_s_cleaned.json").write_text(json.dumps(items))
    [haystack] = longmemeval.load(tmp_path)
    assert "answer" not in json.dumps(haystack.sessions)
    assert haystack.questions[0].gold == [haystack.sessions[0]["session_key"]]


def test_a_pasted_query_is_not_in_the_store_that_it_searches(tmp_path):
    turns = [{"role": "user", "content": f"Turn {n}. " * 100} for n in range(8)]
    (tmp_path / "longmemeval_s_cleaned.json").write_text(json.dumps([longmemeval_item(turns)] * 2))
    [haystack] = pasted.load(tmp_path)
    [session], [question] = haystack.sessions, haystack.questions
    assert session["messages"] == turns[:4]
    assert (question.text, question.gold) == (turns[7]["content"], [session["session_key"]])


def test_a_memorycode_question_names_no_version_of_its_rule(tmp_path):
    texts = ["start names with 'a_'", "start names with 'b_'"]
    topics = [{"id": number, "text": texts} for number in (6, 7)]
    dialogue = {"instructions": [[[6, 0], [7, 0]], [-1], [[6, 1]]], "sessions": [{"text": "…"}] * 3}
    (tmp_path / "topics.json").write_text(json.dumps({"instructions": topics}))
    (tmp_path / "dataset").mkdir()
    (tmp_path / "dataset" / "dialogue_1.json").write_text(json.dumps(dialogue))
    [haystack] = memorycode.load(tmp_path)
    [question] = haystack.questions
    assert (question.text, question.gold, question.outdated) == ("start names with", ["2"], ["0"])
    assert Selection(types=["changed once"], sample=5).of([question]) == ["dialogue_1/6"]
    assert Selection(ids=["another"]).of([question]) == []
