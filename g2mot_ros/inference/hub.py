"""Model files, from a local folder or the Hugging Face hub."""

import logging
import re
from importlib.util import find_spec
from pathlib import Path

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def require(purpose: str, extra: str, *modules: str) -> None:
    """Refuse, naming the extra to install, unless these modules are installed."""
    if missing := [module for module in modules if not find_spec(module)]:
        raise ValueError(f"{purpose} needs {', '.join(missing)}: in the checkout, pip install '.[{extra}]'")


def model_file(model: str, name: str) -> Path:
    """One file of a model, which is a folder or a name on the hub. Once it is cached, the network is left alone."""
    if (folder := Path(model).expanduser()).is_dir():
        if not (folder / name).is_file():
            raise ValueError(f"the model folder {folder} has no {name}")
        return folder / name
    if not _HUB_NAME.fullmatch(model):
        raise ValueError(f"the model {model!r} is neither a folder nor a name on the hub, such as owner/model")
    require(f"downloading {model}", "grounding", "huggingface_hub")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, name)
    try:
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it warns at each of its retries
        file = Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
    except Exception as error:  # the hub's errors and its HTTP client's share no other base
        cause = " ".join(str(error.__cause__ or error).split())[:160]
        raise ValueError(
            f"cannot download {name} of {model} ({cause}); without a network, name a local folder that holds it"
        ) from error
    return file.resolve()  # a message about a damaged file must name the file itself, and not the cache's link to it
