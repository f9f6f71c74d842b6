from support.user_code import module

__all__ = ["module"]
