"""GPU names as people type them, and cloud instances."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from cudafit.basics.errors import CudafitError
from cudafit.basics.messages import Message, one_of, sentences, with_commas
from cudafit.basics.text import quoted
from cudafit.machine.makers import HOW_TO_FIND_OUT, refuse_what_is_no_nvidia_name
from cudafit.matrix.gpus import NameTable, arm_only_names, instances, named_gpus
from cudafit.matrix.nvidia import capabilities, facts_about
from cudafit.model.hardware import Gpu, any_gpu_with, capability_of
from cudafit.model.platform import LINUX_ARM, Platform
from cudafit.model.versions import Dotted

MAX_NAME = 120
_MAJORS_TO_COME = 3
_NOISE = frozenset({"nvidia", "geforce", "tesla", "gpu", "generation", "with", "design", "graphics", "nvgpu", "card"})
_BRANDS = frozenset({"rtx", "gtx", "gt", "quadro", "grid", "jetson"})
_PACKAGING = re.compile(r"\d+gb?|sxm\d?|pcie?|dgxs|hbm\de?|nvl|laptop|mobile|notebook|max|q|oem|oc|lhr|edition|fe|mig")
_GLUED_WORD = r"(geforce|nvidia|tesla|quadro|titan|rtx|gtx|gt(?=\d)|super|laptop)|(?<=\d)(ti)|(?<=\dd)(v2)"
_S_FOR_SUPER = r"\b(\d{4}(?: +ti)?) *s\b"
_HOW_MANY = r"(?i)(?:(?<=\d)|(?<=ti)|(?<=\d[dg])|(?<=gb)|(?<=\))) ?[x*×] ?\d{1,2}(?: ?卡)?$|^\d{1,2} ?[x*×] ?(?=[a-z])"
_VIRTUAL_PROFILE = r"(?i)(-\d+){1,2}(cme|[abcq]\d?)$"

Words = frozenset[str]


class AmbiguousGpu(CudafitError):
    """The name fits GPUs of different capabilities."""

    def __init__(self, typed: str, candidates: list[Gpu]) -> None:
        message = Message(
            "the GPU name {name} is ambiguous: it may be {gpus}", name=repr(typed), gpus=one_of(candidates)
        )
        super().__init__(message, HOW_TO_FIND_OUT)
        self.candidates = candidates


def _words(name: str) -> Words:
    """The words of a name, split alike however it was spaced: `rtx3070ti` and `3070 Ti RTX` agree."""
    text = re.sub(_GLUED_WORD, r" \1\2\3 ", name.lower())
    text = re.sub(_S_FOR_SUPER, r"\1 super", text)
    text = re.sub(r"(?<=\d) (d|gb?)\b", r"\1", text)
    return frozenset(re.findall(r"[a-z0-9]+", text)) - _NOISE


def _model(words: Words) -> Words:
    return frozenset(word for word in words - _BRANDS if not _PACKAGING.fullmatch(word))


def _gpus_with(words: Words, table: NameTable = "names") -> list[Gpu]:
    """The GPUs whose names have all these words. A telling piece of one word rules out most of them cheaply."""
    pieces = (re.sub(r"(?<=\d)[a-z]+$", "", word) for word in words)
    telling = max(pieces, key=lambda piece: (not piece.isalpha(), len(piece)))
    return [gpu for gpu in named_gpus(table) if telling in gpu.name.lower() and words <= _words(gpu.name)]


def _one_of_each_capability(gpus: Sequence[Gpu]) -> list[Gpu]:
    shortest_last = sorted(gpus, key=lambda gpu: -len(gpu.name))
    by_capability = {capability_of(gpu) or (): gpu for gpu in shortest_last}
    return [by_capability[capability] for capability in sorted(by_capability)]


def _name_to_show(typed: str, words: Words, same_model: Sequence[Gpu]) -> str:
    plain = [gpu.name for gpu in same_model if _words(gpu.name) - _BRANDS == words - _BRANDS]
    if plain:
        return min(plain, key=len)
    return typed.upper() if typed.islower() else typed


def _choose(typed: str, words: Words, found: list[Gpu]) -> Gpu:
    same_model = [gpu for gpu in found if _model(_words(gpu.name)) == _model(words)]
    is_specific = len(words) > 1 or not min(words).isalpha()
    if is_specific:
        found = [gpu for gpu in same_model if _words(gpu.name) == words] or found
    kinds = _one_of_each_capability(found)
    if len(kinds) > 1:
        raise AmbiguousGpu(typed, kinds)
    return Gpu(_name_to_show(typed, words, same_model), kinds[0].compute_capability)


def _without_its_last_letter(typed: str, words: Words) -> Gpu | None:
    """`K40` for the K40c, K40m and their like."""
    model = _model(words)
    if len(model) != 1 or not min(model)[0].isalpha():
        return None
    found = []
    for letter in "cms":
        found += _gpus_with(frozenset({min(model) + letter}))
    return _choose(typed, words, found) if found else None


@lru_cache(maxsize=1024)
def gpu_by_name(typed: str) -> Gpu | None:
    """The GPU that a product name means, or None. Raises AmbiguousGpu."""
    words = _words(typed)
    board = _words(re.sub(_VIRTUAL_PROFILE, "", typed))
    readings: list[tuple[Words, NameTable]] = [
        (words, "names"),
        (words - _BRANDS, "names"),
        (board, "virtual"),
        (board, "names"),
        (_model(words), "names"),
    ]
    for reading, table in readings:
        if _model(reading) and (found := _gpus_with(reading, table)):
            return _choose(typed, reading, found)
    return _without_its_last_letter(typed, words)


def _gpu_by_capability(text: str) -> Gpu | None:
    found = re.fullmatch(r"(?:sm|compute|cc)[_ -]?(\d{1,2})\.?(\d)[af]?|(\d{1,2})\.(\d)[af]?", text.lower(), re.ASCII)
    if not found:
        return None
    capability = Dotted(map(int, filter(None, found.groups())))
    newest = max(capabilities()).major
    if capability in capabilities() or newest <= capability.major <= newest + _MAJORS_TO_COME:
        return any_gpu_with(capability)
    raise CudafitError(
        Message("no NVIDIA GPU has compute capability {capability}", capability=capability),
        Message("The known ones are {capabilities}.", capabilities=with_commas(map(str, capabilities()))),
    )


def _platform_of(gpu: Gpu) -> Platform | None:
    if re.search(arm_only_names(), gpu.name, re.IGNORECASE):
        return LINUX_ARM
    facts = facts_about(gpu)
    return facts.platform if facts else None


def _unknown_name(typed: str) -> CudafitError:
    from difflib import get_close_matches

    names = {" ".join(sorted(_words(gpu.name))): gpu.name for gpu in named_gpus()}
    close = get_close_matches(" ".join(sorted(_words(typed))), names, n=4, cutoff=0.6)
    message: str = Message("the GPU {name} is not known.", name=repr(typed))
    if close:
        message = sentences(message, Message("Similar names: {names}.", names=one_of(names[key] for key in close)))
    return CudafitError(message, HOW_TO_FIND_OUT)


@lru_cache(maxsize=1024)
def parse_gpu(text: str) -> tuple[Gpu, Platform | None]:
    """The GPU that `--gpu` names, and the platform if the name settles it."""
    typed = " ".join(text.split())
    if not typed or len(typed) > MAX_NAME or not typed.isprintable():
        raise CudafitError(Message("{text} is not a GPU name", text=quoted(text, 40)), HOW_TO_FIND_OUT)
    typed = re.sub(_HOW_MANY, "", unicodedata.normalize("NFKC", typed))
    refuse_what_is_no_nvidia_name(typed)
    if gpu := _gpu_by_capability(typed) or gpu_by_name(typed):
        return gpu, _platform_of(gpu)
    for pattern, instance in instances().items():
        if re.fullmatch(pattern, typed.lower().removeprefix("ml.")):
            return Gpu(instance.gpu, str(instance.cc)), instance.platform
    if "," in typed:
        raise CudafitError(
            Message("{text} is not a GPU name", text=quoted(text, 40)), Message("Give --gpu once for each.")
        )
    raise _unknown_name(typed)
