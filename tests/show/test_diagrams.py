from motionbook import gan
from motionbook.show import diagrams


def test_trace_output_shapes_depends_on_the_model_size():
    paper_shapes = diagrams.trace_output_shapes(gan.Size())
    small_shapes = diagrams.trace_output_shapes(gan.Size(16, 32, 16))
    assert paper_shapes["texture_generator.e5"] == "512 × 2×4×4"
    assert small_shapes["texture_generator.e5"] == "128 × 1×2×2"
    assert paper_shapes["flow"] == "2 × 32×64×64"
    assert paper_shapes["texture_generator.background"] == "3 × 64×64"
