"""The constant folder for passes: integer and bool operations at any width."""

from sasswrap.ir.fold import COMPARISONS, OPERATIONS, convert, fit, fold, signed, wrap

__all__ = ["COMPARISONS", "OPERATIONS", "convert", "fit", "fold", "signed", "wrap"]
