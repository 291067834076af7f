import pytest
import torch

import gpufacts


def graphs_of(function, **options):
    """The number of operations in each."""
    sizes = []

    def backend(graph, _inputs):
        sizes.append(sum(node.op.startswith("call") for node in graph.graph.nodes))
        return graph.forward

    torch.compiler.reset()
    compiled = torch.compile(function, backend=backend, **options)
    with pytest.warns(UserWarning, match="'inside' measures nothing inside torch.compile"):
        compiled(torch.ones(3))
    compiled(torch.ones(3))
    return sizes


def test_regions_leave_the_graph_whole():
    tracker = gpufacts.Tracker(0, timing="gpu")
    kept = tracker.region("inside")

    def step(x):
        with tracker.region("inside", items=x.numel()), kept:
            return decorated(x.sin())

    decorated = kept(lambda x: x.cos())
    assert graphs_of(step, fullgraph=True) == [2]
    assert tracker.summary("inside").count == 0


def test_a_graph_break_in_a_region_leaves_both_parts_compiled():
    tracker = gpufacts.Tracker(0)

    def step(x):
        with tracker.region("inside") as region:
            x = x.sin()
            torch._dynamo.graph_break()
            region.set_work(items=3)
            return x.cos()

    assert graphs_of(step) == [1, 1]


def test_a_region_around_compiled_code_is_measured():
    tracker = gpufacts.Tracker(0, timing="gpu")
    tracker.region("around")(torch.compile(torch.sin, backend="eager", fullgraph=True))(torch.ones(3))
    assert tracker.summary("around").count == 1
