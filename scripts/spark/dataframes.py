"""Four of the benchmark's jobs in PySpark's DataFrame API: spark-submit dataframes.py JOB DATA OUT"""
from __future__ import annotations

import sys

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

BIDS = "time string, bid_id long, user_id long, dsp_id string, site string, country string, bid int, price double"
USERS = "user_id long, name string, age int, city string"


def result_of(job: str, spark: SparkSession, data: str) -> DataFrame:
    bids = spark.read.csv(f"{data}/bids.tsv", BIDS, sep="\t")
    if job == "daily_bids":
        return bids.groupBy("dsp_id", f.substring("time", 1, 10)).agg(f.count("*"), f.sum("bid"))
    if job == "join":
        users = spark.read.csv(f"{data}/users.tsv", USERS, sep="\t")
        return bids.join(users, "user_id").groupBy("city", "age").agg(f.sum("bid"))
    if job == "order":
        return bids.select("site", "bid", "bid_id", "time").orderBy("site", f.desc("bid"), "bid_id")
    if job == "word_count":
        return spark.read.text(f"{data}/text.txt").select(f.explode(f.split("value", " ")).alias("word")).groupBy("word").count()
    raise ValueError(f"there is no job named {job}")


if __name__ == "__main__":
    name, folder, out = sys.argv[1:]
    with SparkSession.builder.getOrCreate() as session:
        result_of(name, session, folder).write.csv(out, sep="\t")
