import csv

from click.testing import CliRunner

from edlib.cli import main


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def succeed(*arguments):
    result = command(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
