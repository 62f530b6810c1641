from wellkept import Client
def test_x(live):
    c = Client(live.url, live.key(), purpose="release")
    r = c.remember("hello there")
    live.restart()
    c.correct(r["id"], "bye")
    assert "bye" in c.recall()["text"]
