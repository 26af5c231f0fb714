import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import retinal_vessels as rv
from retinal_vessels.networks.runtime import Network

onnx = pytest.importorskip("onnx", reason="building a graph needs the 'train' extra")
make = onnx.helper
ONES = {"x": np.ones(2, np.float32)}


def floats(name):
    return make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2])


def model_of(nodes, output="y", functions=(), **tensors):
    graph = make.make_graph(nodes, "graph", [floats("x")], [floats(output)], **tensors)
    opsets = [make.make_opsetid("", 18)]
    model = make.make_model(graph, opset_imports=opsets, ir_version=8, functions=functions)
    return model.SerializeToString()


def test_a_graph_may_speak_of_a_location_and_be_pickled():
    network = Network(model_of([make.make_node("Neg", ["x"], ["location"])], "location"))
    assert network.run(ONES, ["location"])[0].tolist() == [-1, -1]
    assert pickle.loads(pickle.dumps(network)).run(ONES, ["location"])[0].tolist() == [-1, -1]


def hiding_places(tensor):
    constant = make.make_node("Constant", [], ["y"], value=tensor)
    sparse = make.make_sparse_tensor(tensor, onnx.numpy_helper.from_array(np.arange(2)), [2])
    branch = make.make_graph([], "branch", [], [floats("w")], [tensor])
    choice = make.make_node("If", ["x"], ["y"], then_branch=branch, else_branch=branch)
    outer = make.make_graph([choice], "outer", [], [floats("y")])
    return [
        model_of([], initializer=[tensor]),
        model_of([], sparse_initializer=[sparse]),
        model_of([constant]),
        model_of([make.make_node("Constant", [], ["y"], sparse_value=sparse)]),
        model_of([make.make_node("Any", [], ["y"], several=[tensor])]),
        model_of([choice]),
        model_of([make.make_node("Any", [], ["y"], several=[outer])]),
        model_of([], functions=[make.make_function("ours", "f", [], ["y"], [constant], [])]),
    ]


def test_data_outside_the_graph_is_refused_wherever_it_is_named():
    tensor = onnx.numpy_helper.from_array(np.ones(2, np.float32), "w")
    for graph in hiding_places(tensor):
        assert Network(graph).graph == graph
    onnx.external_data_helper.set_external_data(tensor, "weights.bin")
    for graph in hiding_places(tensor):
        with pytest.raises(rv.InputError, match="outside itself"):
            Network(graph)


def test_any_module_trains_exports_and_comes_back(monkeypatch):
    torch = pytest.importorskip("torch")
    from retinal_vessels.training.export import from_onnx, to_onnx
    from retinal_vessels.training.layers import convolution
    from retinal_vessels.training.trainer import Schedule, Task, seeded, train

    def build():
        with seeded(0):
            return torch.nn.Sequential(convolution(1, 8), torch.nn.Conv2d(8, 1, 1))

    class Negate(Task):
        module = build()

        def loss(self, rng, fraction):
            values = torch.from_numpy(rng.random((4, 1, 8, 8), np.float32))
            return (self.module(values) + values).square().mean()

    assert train(Negate(), Schedule(steps=150, learning_rate=0.03)).steps == 150
    example, touched = {"x": torch.zeros(1, 1, 8, 12)}, []
    with monkeypatch.context() as patch, ThreadPoolExecutor() as thread:
        patch.setattr(warnings, "_filters_mutated", lambda: touched.append(1))
        graph = thread.submit(to_onnx, Negate.module, example, ["y"], stride=4).result()
    assert not touched
    values = np.random.default_rng(1).random((1, 1, 16, 20), np.float32)
    (answer,) = Network(graph).run({"x": values}, ["y"])
    assert np.abs(answer + values).mean() < 0.05
    again = from_onnx(build(), graph)(torch.from_numpy(values))
    assert again.requires_grad
    assert np.allclose(again.detach().numpy(), answer, atol=1e-5)
