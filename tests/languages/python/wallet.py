import sys
import threading


def after_fee(balance):
    return balance - 1


class Wallet:
    def __init__(self):
        self.balance = 100
        self.lock = threading.Lock()

    def withdraw(self, amount):
        left = after_fee(self.balance - amount)
        self.balance = left


wallet = Wallet()
names = ["worker-a", "worker-b"]
workers = [threading.Thread(target=wallet.withdraw, args=[10], name=name) for name in names]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
sys.exit(wallet.balance != 78)
