"""Version ranges, for `requires` and the `compiler` selector."""

from __future__ import annotations


class VersionRange:
    """A range as pip spells it. A bare version, also after `==` or `!=`, covers all that start with it."""

    def __init__(self, text: object) -> None:
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        problem = ValueError(f'must be a version range in quotes, such as ">=12.9,<14", not {text!r}.')
        if not isinstance(text, str) or not text.strip():
            raise problem
        self._text = text
        try:
            self._set = SpecifierSet(",".join(_widened(clause.strip()) for clause in text.split(",")))
        except InvalidSpecifier:
            raise problem from None

    def __contains__(self, version: str) -> bool:
        return self._set.contains(version, prereleases=True)

    def __str__(self) -> str:
        return self._text


def _widened(clause: str) -> str:
    if clause[:1].isdigit():
        clause = f"=={clause}"
    return f"{clause}.*" if clause[:2] in ("==", "!=") and not clause.endswith("*") else clause
