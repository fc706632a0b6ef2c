"""Writing a record."""

from record_writer import save_record

from motionbook.experiments import records


def test_save_record_rounds_to_six_significant_digits(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "RESULTS_DIRECTORY", tmp_path)
    results = {"learning_rate": 1e-7, "score": 1000 / 3}
    save_record("example", command="", settings={}, data="", seeds=[], seconds=0, results=results)
    assert records.load_record("example")["results"] == {"learning_rate": 1e-7, "score": 333.333}
