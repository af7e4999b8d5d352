"""Tells mkdocstrings, which reads the source and runs none of it, which names are public."""

import griffe

import synthsets


class PublicNames(griffe.Extension):
    def on_package(self, *, pkg, **_):
        pkg.exports = list(synthsets.__all__)  # it is computed

    def on_class(self, *, cls, **_):
        """A method is public if it has a docstring."""
        has_fields = "NamedTuple" in map(str, cls.bases)
        for name, member in list(cls.members.items()):
            is_field = has_fields and member.is_attribute and "property" not in member.labels
            if not (member.has_docstring or is_field or name == "__init__"):
                cls.del_member(name)
