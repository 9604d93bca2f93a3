"""Version ranges, for `requires` and the `compiler` selector."""

from __future__ import annotations


class VersionRange:
    """A range as pip spells it, compared to as many places as it gives: 12.9.86 is in `12.9` and in `<=12.9`."""

    def __init__(self, text: object) -> None:
        from packaging.specifiers import InvalidSpecifier, Specifier

        problem = ValueError(f'must be a version range in quotes, such as ">=12.9,<14", not {text!r}.')
        if not isinstance(text, str):
            raise problem
        self._text = text
        try:
            clauses = [clause.strip() for clause in text.split(",")]
            self._clauses = [Specifier(f"=={clause}" if clause[:1].isdigit() else clause) for clause in clauses]
        except InvalidSpecifier:
            raise problem from None

    def __contains__(self, version: str) -> bool:
        places = version.split(".")
        return all(".".join(places[: clause.version.count(".") + 1]) in clause for clause in self._clauses)

    def __str__(self) -> str:
        return self._text
