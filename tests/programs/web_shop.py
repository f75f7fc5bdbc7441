"""A small Flask application, for gunicorn: routing, a template, SQL and JSON."""
import json
import sqlite3

from flask import Flask

app = Flask(__name__)
database = sqlite3.connect(":memory:")
database.execute("create table items (name, price)")
database.executemany("insert into items values (?, ?)", [(f"item <{number}>", number * 7 % 100) for number in range(500)])
page = app.jinja_env.from_string("{% for name, price in items %}<li>{{ name }}: {{ price }}{% endfor %}{{ data }}")


def cart(count: int) -> str:
    items = database.execute("select name, price from items order by price limit ?", (count,)).fetchall()
    return str(page.render(items=items, data=json.dumps(dict(items), indent=1)))


app.add_url_rule("/cart/<int:count>", view_func=cart)
