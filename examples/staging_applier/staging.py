import httpx

service = httpx.Client(base_url="http://127.0.0.1:8732")


class Applier:
    def apply(self, config):
        return service.post("/deploy", json=config).raise_for_status().json()["previous"]

    def rollback(self, token):
        service.post("/restore", json=token).raise_for_status()


def answer(config, input):
    return service.post("/route", json=input).raise_for_status().json()
