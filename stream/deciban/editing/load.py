"""`deciban load`: give a stopped daemon another model, and keep the rest of its state."""

from functools import partial

from deciban import model_file
from deciban.config.schema import Config
from deciban.daemon.connect import rewrite_state
from deciban.daemon.engine import Engine
from deciban.errors import StoredDataError
from deciban.model.learner import Learner
from deciban.scoring import fit
from deciban.scoring.concealment import conceal, concealed_histories
from deciban.scoring.state.case import Case, Entry
from deciban.scoring.state.entries import Unsampled


def load(config: Config, path: str) -> list[str]:
    """Returns what to tell the user."""
    model = model_file.read_named(path, "the model")
    fit.check_file(model, config, path)
    engine, lines = Engine(config, check_fit=False), []
    state = engine.scorer.state

    def replace() -> None:
        fit.check_key(state.model.made_with, config)
        lines.append(
            f"Replaced a model of {state.learner.labels:,} labels by {path}, of {model.learner.labels:,}."
        )
        before = state.model.made_with
        state.model.replace(model)
        state.model.branch(b"load")
        conceal(state, before)
        for store in state.stores.values():
            fit.conform_cases(store, state.config)
            store.partition.recent.clear()
            store.edit(partial(_renew_inputs, model.learner))
        kept = len(state.histories.histories)
        lines.append(f"Kept the offsets, {state.open_cases:,} open cases and {kept:,} histories.")
        if model.histories and not kept:
            state.histories.start(concealed_histories(model, config))
            lines.append(f"Took the file's {len(state.histories.histories):,} histories.")

    rewrite_state(config, engine, replace)
    return lines


def _renew_inputs(learner: Learner, case_id: str, case: Entry | Unsampled) -> bool:
    """A case's inputs at scoring mean something only to the model that scored it."""
    if not isinstance(case, Case):
        return False
    try:
        case.inputs = learner.score(case.features).inputs()
    except (ValueError, TypeError) as error:
        raise StoredDataError(f"the model cannot take the case {case_id!r}: {error}") from None
    return True
