import pytest
from fuzzing import TARGETS, seeds

FOUND = {"citations": [b"[[chunk_" + b"7" * 100 + b". "]}
"""Inputs on which the fuzzer once made a parser fail."""


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_keeps_its_word_on_the_seeds_on_each_cut_of_them_and_on_what_once_failed(name):
    for data in (*(seed[:end] for seed in seeds(name) for end in range(len(seed), 0, -3)), *FOUND.get(name, ())):
        TARGETS[name](data)
