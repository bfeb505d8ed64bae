"""For the queries that every call makes: the ORM writes their SQL once, and not each time.

Writing it takes Django about ten times as long as SQLite takes to run it. Use plain querysets elsewhere.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, F, Field, Func, IntegerField, JSONField, Model, QuerySet

Row = TypeVar("Row", bound=Model)


def compiled(build: Callable[..., QuerySet[Any, Any]]) -> Callable[..., list[Any]]:
    """Decorates a function that returns a queryset of models or tuples; calling it then gives the rows.

    It runs once, with stand-ins. So it can only pass its arguments (text, numbers or times) to lookups, and
    must not read the clock. No `select_related`.
    """

    @cache
    def plan(_vendor: str, arguments: int) -> _Plan:
        return _Plan(build(*map(_Argument, range(arguments))))

    def run(*arguments: str | int | datetime | None) -> list[Any]:
        database = connections[DEFAULT_DB_ALIAS]
        return plan(database.vendor, len(arguments)).run(database, arguments)

    return run


def counted(rows: QuerySet[Any]) -> QuerySet[Any, Any]:
    """For `compiled`: one row that holds the number of `rows`."""
    return rows.order_by().values_list(Func(F("pk"), function="COUNT", output_field=IntegerField()))


def row_of(model: type[Row], key: str | None) -> Row:
    """As `model.objects.get(pk=key)`."""
    found: list[Row] = _by_key(model)(key)
    if not found:
        raise model.DoesNotExist(key)  # type: ignore[attr-defined]
    return found[0]


def insert(row: Model) -> None:
    """As `row.save(force_insert=True)`, for a row that has its key."""
    database = connections[DEFAULT_DB_ALIAS]
    fields = row._meta.concrete_fields
    values = [_stored(vars(row)[field.attname], field, database) for field in fields]
    _execute(database, _insert_sql(type(row)), values)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(row: Model, values: Mapping[str, Any], **only_if: Collection[str]) -> bool:
    """As `filter(pk=row.pk, NAME__in=...).update(**values)`. False if the stored row does not match."""
    database = connections[DEFAULT_DB_ALIAS]
    fields = _fields(type(row))
    changes = ", ".join(f'"{fields[name].column}" = %s' for name in values)
    parameters = [_stored(value, fields[name], database) for name, value in values.items()]
    conditions = []
    for name, allowed in {row._meta.pk.attname: [row.pk], **only_if}.items():
        conditions.append(f'"{fields[name].column}" IN ({_marks(allowed)})')
        parameters += map(str, allowed)
    sql = f'UPDATE "{row._meta.db_table}" SET {changes} WHERE {" AND ".join(conditions)}'
    return _execute(database, sql, parameters)[1] > 0


@contextmanager
def savepoint() -> Iterator[None]:
    """As an inner `transaction.atomic()`."""
    database = connections[DEFAULT_DB_ALIAS]
    _execute(database, "SAVEPOINT step", [])
    try:
        yield
    except BaseException:
        _execute(database, "ROLLBACK TO step", [])
        raise
    finally:
        _execute(database, "RELEASE step", [])


def _execute(database: Any, sql: str, parameters: list[Any]) -> tuple[list[Any], int]:
    """The rows found and the number changed. Django's cursor costs more than the query, so it is only
    used where queries are being recorded.
    """
    database.close_if_health_check_failed()
    if database.connection is None:
        database.ensure_connection()
    with database.wrap_database_errors:
        if database.vendor == "sqlite" and not database.queries_logged:
            cursor = database.connection.execute(sql.replace("%s", "?").replace("%%", "%"), parameters)
        else:
            cursor = database.cursor() if database.queries_logged else database.create_cursor()
            cursor.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else [], cursor.rowcount


def _stored(value: Any, field: "Field[Any, Any]", database: Any) -> Any:
    is_plain = value is None or (type(value) is str and not isinstance(field, JSONField))
    return value if is_plain else field.get_db_prep_save(value, database)


class _Argument(Expression):
    def __init__(self, position: int) -> None:
        super().__init__(output_field=Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)

    def among(self, arguments: tuple[Any, ...], database: Any) -> Any:
        value = arguments[self.position]
        return database.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value


class _Plan:
    def __init__(self, rows: QuerySet[Any, Any]) -> None:
        self._compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        self._sql, self._parameters = self._compiler.as_sql()
        columns = [column for column, _, _ in self._compiler.select]
        self._converters = self._compiler.get_converters(columns)
        self._model = rows.model
        self._names = [column.target.attname for column in columns] if rows.query.default_cols else None

    def run(self, database: Any, arguments: tuple[Any, ...]) -> list[Any]:
        parameters = [
            each.among(arguments, database) if isinstance(each, _Argument) else each
            for each in self._parameters
        ]
        rows, _ = _execute(database, self._sql, parameters)
        if self._converters:
            rows = list(map(tuple, self._compiler.apply_converters(rows, self._converters)))
        if self._names is None:
            return rows
        return [self._model.from_db(DEFAULT_DB_ALIAS, self._names, row) for row in rows]


@cache
def _by_key(model: type[Model]) -> Callable[..., list[Any]]:
    return compiled(lambda key: model._default_manager.filter(pk=key))


@cache
def _fields(model: type[Model]) -> dict[str, "Field[Any, Any]"]:
    return {field.attname: field for field in model._meta.concrete_fields}


@cache
def _insert_sql(model: type[Model]) -> str:
    columns = [f'"{field.column}"' for field in model._meta.concrete_fields]
    return f'INSERT INTO "{model._meta.db_table}" ({", ".join(columns)}) VALUES ({_marks(columns)})'


def _marks(values: Collection[object]) -> str:
    return ", ".join(["%s"] * len(values))
