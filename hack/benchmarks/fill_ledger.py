"""Gives a ledger that no operator has open COUNT copies of a session with one response.

Arguments: LEDGER RESPONSE_ID SESSION_ID COUNT
"""

import sqlite3
import sys

# The copies' ids sort before all real ones.
STEM = "00000000"
# Each table, in the order of its references, and the column that finds the original's rows.
TABLES = {
    "owners": "id",
    "sessions": "id",
    "turns": "id",
    "responses": "id",
    "inputs": "response_id",
    "events": "response_id",
}


def main() -> None:
    path, response_id, session_id, count = sys.argv[1:]
    ledger = sqlite3.connect(path)
    (present,) = ledger.execute("SELECT COUNT(*) FROM sessions WHERE id GLOB ?", [f"hsess{STEM}*"]).fetchone()
    for table, key in TABLES.items():
        if count == "0":
            for prefix in ("hsess", "resp_"):
                ledger.execute(f"DELETE FROM {table} WHERE {key} GLOB ?", [f"{prefix}{STEM}*"])
        found = ledger.execute(f"SELECT * FROM {table} WHERE {key} IN (?, ?)", [response_id, session_id])
        columns, rows = [column[0] for column in found.description], found.fetchall()
        for number in range(present, int(count)):
            ids = {response_id: f"resp_{STEM}{number:024x}", session_id: f"hsess{STEM}{number:024x}"}
            copies = (
                [
                    None if column == "task_uid" else ids.get(value, value)
                    for column, value in zip(columns, row, strict=True)
                ]
                for row in rows
            )
            ledger.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", copies)
    ledger.commit()
    if count == "0":
        ledger.execute("VACUUM")
    ledger.close()


main()
