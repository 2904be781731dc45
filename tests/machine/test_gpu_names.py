import pytest

import cudafit
from cudafit import CudafitError
from cudafit.commands.diagnose.machine_mentions import GpuMentions, read_gpus
from cudafit.machine.gpu_names import AmbiguousGpu, gpu_by_name, parse_gpu
from cudafit.machine.makers import maker_named
from cudafit.matrix.gpus import named_gpus
from cudafit.matrix.tables import table

NAMES = {
    "RTX 4090": "8.9", "4060ti": "8.9", "Nvidia 970GTX": "5.2", "A100-SXM4-40GB": "8.0", "a100 80gb pcie": "8.0",
    "NVIDIA H100 80GB HBM3": "9.0", "GTX3090": "8.6", "RTX4070 laptop": "8.9", "RTX 4090D": "8.9", "ＲＴＸ３０９０": "8.6",
    "Tesla V100-DGXS-32GB": "7.0", "GTX 1060 6GB": "6.1", "TITAN Xp": "6.1", "Quadro RTX 4000": "7.5", "A6000": "8.6",
    "RTX 6000 Ada": "8.9", "GRID A100D-8C": "8.0", "NVIDIA A10-4Q": "8.6", "Jetson orin agx": "8.7", "8.9": "8.9",
    "sm_120": "12.0", "sm_90a": "9.0", "g5.xlarge": "8.6", "ml.p4d.24xlarge": "8.0", "a3-highgpu-8g": "9.0",
    "Standard_NC24ads_A100_v4": "8.0", "Standard_NC4as_T4_v3": "7.5", "Standard_NC6s_v3": "7.0", "P4": "6.1", "K40": "3.5",
    "ecs.gn7i-c8g1.2xlarge": "8.6", "ecs.gn6i-c4g1.xlarge": "7.5", "ecs.ebmgn6v.24xlarge": "7.0",
}  # fmt: skip


@pytest.mark.parametrize(("typed", "capability"), NAMES.items())
def test_names_as_people_type_them(typed, capability):
    assert parse_gpu(typed)[0].compute_capability == capability


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("1660s", "GeForce GTX 1660 SUPER"),
        ("RTX2060S", "GeForce RTX 2060 SUPER"),
        ("4070tis", "GeForce RTX 4070 Ti SUPER"),
        ("V100S", "V100S"),
        ("K20s", "Tesla K20s"),
    ],
)
def test_an_s_after_four_digits_is_super(typed, name):
    assert parse_gpu(typed)[0].name == name


def test_seconds_in_a_log_are_no_gpu():
    assert read_gpus("The epoch on the GPU took 2080s, and the next 1660s") == GpuMentions()


def test_every_listed_name_resolves_to_its_own_capability_or_is_ambiguous():
    for capability, names in table("gpus", "names").items():
        for name in names:
            try:
                assert gpu_by_name(f"NVIDIA {name}").compute_capability == capability, name
            except AmbiguousGpu as error:
                assert capability in [gpu.compute_capability for gpu in error.candidates], name


@pytest.mark.parametrize(
    ("typed", "candidates"), [("RTX 6000", "7.5 8.9 12.0"), ("GT 730", "2.1 3.5"), ("titan", "3.5 7.0")]
)
def test_an_ambiguous_name_gets_its_candidates(typed, candidates):
    with pytest.raises(AmbiguousGpu) as error:
        parse_gpu(typed)
    assert all(f"({each})" in error.value.message for each in candidates.split())
    assert "compute_cap" in error.value.hint


@pytest.mark.parametrize(
    "typed",
    [
        "RTX 6090",
        "3070s",
        "banana",
        "",
        "NVIDIA",
        "RTX",
        "8.3",
        "99.9",
        "Radeon RX 580",
        "NVIDIA Graphics Device",
        "4090; rm -rf /",
        "4" * 9999,
    ],
)
def test_an_unknown_name_is_never_guessed(typed):
    with pytest.raises(CudafitError):
        parse_gpu(typed)


def test_an_arm_only_gpu_implies_its_platform():
    assert parse_gpu("DGX Spark")[1] == "linux-aarch64"
    assert parse_gpu("g5g.xlarge")[1] == "linux-aarch64"


@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("RX 7900 XTX", "AMD"),
        ("Intel Arc A770", "Intel"),
        ("Apple M2 Max", "Apple"),
        ("vGPU-32GB", "hides the real card"),
    ],
)
def test_a_name_that_is_not_nvidias_is_told_plainly(cli, name, word):
    done = cli("plan", "--gpu", name)
    assert (done.status, word in done.err, "Similar" in done.err) == (2, True, False)


def test_no_name_of_nvidias_is_taken_for_another_makers():
    assert [gpu.name for gpu in named_gpus() if maker_named(gpu.name)] == []


@pytest.mark.parametrize(
    ("name", "capability"),
    [
        ("RTX 3080x2", "8.6"),
        ("RTX 2080 Ti x2", "7.5"),
        ("RTX 3080*2", "8.6"),
        ("8xA800", "8.0"),
        ("RTX 5090Dv2", "12.0"),
        ("RTX 4090D", "8.9"),
        ("L20X", "9.0"),
        ("RTX 4090 48G", "8.9"),
    ],
)
def test_the_names_of_rented_machines(name, capability):
    assert cudafit.plan(gpu=name, offline=True).machines[0].gpus[0].compute_capability == capability
