import numpy as np

from passlens.ir import ArrayTensor


def test_a_filled_tensor_takes_no_memory():
    tensor = ArrayTensor(np.array(2, np.float32), (10**6, 10**6))
    assert (str(tensor.type), tensor.size, tensor.compact().nbytes) == ("float32[1000000×1000000]", 10**12, 4)
    assert tensor.array()[5, 7] == 2


def test_all_kinds_of_text_are_strings():
    assert {ArrayTensor(np.array(["a"], kind)).dtype for kind in "OSU"} == {"string"}
