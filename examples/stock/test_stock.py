from threading import Thread

import stock


def test_a_sale_during_a_delivery() -> None:
    warehouse = stock.connect()
    with warehouse, warehouse.cursor() as cursor:
        cursor.execute("DROP TABLE IF EXISTS stock")
        cursor.execute("CREATE TABLE stock (item text PRIMARY KEY, count integer)")
        cursor.execute("INSERT INTO stock VALUES ('tea', 10)")

    delivery = Thread(target=stock.adjust, args=(warehouse, "tea", 5))
    delivery.start()
    till = stock.connect()
    stock.adjust(till, "tea", -1)
    delivery.join()

    assert stock.count(till, "tea") == 14
