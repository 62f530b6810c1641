# One image for web processes and workers. docs/operate/deployment.md explains it.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/wellkept \
    && /opt/wellkept/bin/pip install --no-cache-dir -c /source/constraints.txt /source

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home wellkept && install -d -o wellkept -m 700 /data
COPY --from=build /opt/wellkept /opt/wellkept
ENV PATH=/opt/wellkept/bin:$PATH
USER 10001
WORKDIR /home/wellkept

# The two local models go into the image, so that no container downloads them. The secret key made on the way does not.
RUN WELLKEPT_DATA_DIR=/tmp/build wellkept shell --no-imports \
        --command "from memoryapp.llm import judge; from memoryapp.search import embedder; judge.download(); \
raise SystemExit(not (embedder.available() and judge.available()))" \
    && rm -r /tmp/build

ENV WELLKEPT_DATA_DIR=/data
EXPOSE 8000
ENTRYPOINT ["wellkept"]
CMD ["serve", "--host", "0.0.0.0"]
