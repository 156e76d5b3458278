from threading import Thread

from wallet import Wallet


def test_one_withdrawal():
    wallet = Wallet(100)
    wallet.withdraw(10)
    assert wallet.balance == 89


def test_two_at_once():
    wallet = Wallet(100)
    names = ["worker-a", "worker-b"]
    workers = [Thread(target=wallet.withdraw, args=[10], name=name) for name in names]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert wallet.balance == 78
