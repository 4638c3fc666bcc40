"""Fixtures for the tests of pipelines."""

import shlex

import pytest
from known_models import first_error, flat, read_lines
from traced import Outcome


class Infer:
    """Runs a source, by default one flat frame, through clikainfer with the given settings."""

    def __init__(self, gst_launch):
        self.gst_launch = gst_launch

    def launch(self, model, *settings, source=None):
        properties = shlex.join([f"model={model}", *settings])
        return self.gst_launch(f"{source or flat()} ! clikainfer {properties} ! clikasink")

    def __call__(self, *arguments, **options):
        return read_lines(self.launch(*arguments, **options))

    def only_object(self, *arguments, **options):
        (line,) = self(*arguments, **options)
        (found,) = line["objects"]
        return found

    def refusal(self, *arguments, **options):
        """Returns the message of the error that must stop the pipeline."""
        return first_error(self.launch(*arguments, **options))


@pytest.fixture(scope="session")
def infer(gst_launch):
    return Infer(gst_launch)


@pytest.fixture(scope="session")
def launch_traced(gst_launch, library):
    """For the tests of a GPU, which it skips if there is none. Keywords are the environment."""
    if not library.has_device("cuda"):
        pytest.skip("there is no cuda device")
    env = {"GST_TRACERS": "clika", "GST_DEBUG": "GST_ELEMENT_FACTORY:4"}
    return lambda pipeline, **more: gst_launch(pipeline, env | more)


@pytest.fixture(scope="session")
def play_traced(launch_traced):
    return lambda pipeline, **more: Outcome(launch_traced(pipeline, **more))
