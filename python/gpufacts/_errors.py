class Error(Exception):
    """The message names the cause, and `code` is the exit code that the gpufacts command would give."""

    def __init__(self, message: str, code: int = 255) -> None:
        super().__init__(message)
        self.code = code
