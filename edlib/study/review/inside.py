def more_labels(*a: object) -> None:
    pass


def explanations(*a: object) -> None:
    pass
