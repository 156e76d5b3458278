import threading


class Wallet:
    def __init__(self, balance: int) -> None:
        self.balance = balance
        self.lock = threading.Lock()

    def withdraw(self, amount: int) -> None:
        left = after_fee(self.balance - amount)
        self.balance = left


def after_fee(balance: int) -> int:
    return balance - 1
