import sys
from types import ModuleType

from motionbook import gan, show


def test_monitor_writes_to_stderr_if_ipykernel_is_imported_outside_a_kernel(
    puppet_recordings, tmp_path, monkeypatch, capsys
):
    monkeypatch.setitem(sys.modules, "ipykernel", ModuleType("ipykernel"))
    gan.train(puppet_recordings, tmp_path, preset="ci", stages="flow", steps=1, callback=show.Monitor())
    assert "flow stage: step 1/1" in capsys.readouterr().err
