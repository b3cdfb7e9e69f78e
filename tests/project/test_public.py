"""Users' programs rest on every line of public.txt. After a change, run scripts/reference.py."""

import public_names
import reference


def test_the_public_surface_is_the_pinned_one():
    assert public_names.surface() == reference.PINNED.read_text("utf-8").splitlines()


def test_the_reference_is_up_to_date():
    assert reference.page() == reference.PAGE.read_text("utf-8")


def test_every_public_name_and_method_has_a_docstring():
    assert [entry.name for entry in reference.entries() if not entry.text] == []
