"""What pipelines and notebooks need of every public name."""

import inspect

import unbraid


def public_functions():
    for module in (unbraid, unbraid.ancestry, unbraid.ica):
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isfunction(value):
                yield value
            elif inspect.isclass(value):
                yield from (method for _, method in inspect.getmembers(value, inspect.isfunction))


def test_every_signature_can_be_inspected():
    """That evaluates the annotations, which fails on a name that only the type checker knows."""
    signatures = [inspect.signature(function) for function in public_functions()]
    assert inspect.signature(unbraid.ica.fit) in signatures
