from kkexp.core.method import Method


def method_of(**settings):
    return Method.of(settings)
