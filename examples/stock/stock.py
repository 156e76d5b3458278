"""A shop's stock, kept in PostgreSQL."""

import psycopg2
from psycopg2.extensions import connection


def connect() -> connection:
    return psycopg2.connect(host="localhost", user="shop", dbname="postgres")


def count(database: connection, item: str) -> int:
    with database, database.cursor() as cursor:
        cursor.execute("SELECT count FROM stock WHERE item = %s", [item])
        return int(cursor.fetchall()[0][0])


def adjust(database: connection, item: str, change: int) -> None:
    """Add to an item's count or take from it, in one transaction."""
    with database, database.cursor() as cursor:
        cursor.execute("SELECT count FROM stock WHERE item = %s", [item])
        wanted = cursor.fetchall()[0][0] + change
        if wanted < 0:
            raise ValueError(f"there is not enough {item}")
        cursor.execute("UPDATE stock SET count = %s WHERE item = %s", [wanted, item])
