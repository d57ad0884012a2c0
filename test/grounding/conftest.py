import pytest

from g2mot_ros.inference.hub import model_file


@pytest.fixture(scope="session")
def download():
    """Fetches files of a model from the hub, or skips the test where the hub is out of reach."""
    pytest.importorskip("huggingface_hub")

    def fetch(model, *names):
        try:
            return [model_file(model, name) for name in names]
        except ValueError as error:
            pytest.skip(str(error))

    return fetch
