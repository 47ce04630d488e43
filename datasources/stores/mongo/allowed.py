"""What a pipeline may contain: from MongoDB's reference, all that reads only the documents it is given."""


def _names(text: str) -> frozenset[str]:
    return frozenset(f"${name}" for name in text.split())


#: Stages that the guard checks as plain expressions. Those that read a collection have code of their own.
PLAIN_STAGES = _names("""
    addFields bucket bucketAuto count densify documents fill group limit project redact replaceRoot
    replaceWith sample score set setWindowFields skip sort sortByCount unset unwind
""")

OPTIONS = {
    "$lookup": {"from", "localField", "foreignField", "let", "pipeline", "as"},
    "$unionWith": {"coll", "pipeline"},
    "$graphLookup": {
        *("from", "startWith", "connectFromField", "connectToField", "as"),
        *("maxDepth", "depthField", "restrictSearchWithMatch"),
    },
    "$geoNear": {
        *("near", "distanceField", "spherical", "maxDistance", "minDistance"),
        *("query", "distanceMultiplier", "includeLocs", "key"),
    },
}

OPERATORS = _names("""
    eq ne gt gte lt lte in nin and or not nor exists type expr jsonSchema mod regex options text search
    language caseSensitive diacriticSensitive all elemMatch size bitsAllClear bitsAllSet bitsAnyClear
    bitsAnySet comment sampleRate geoIntersects geoWithin geometry box center centerSphere polygon
    alwaysFalse alwaysTrue ref id db

    abs add ceil divide exp floor ln log log10 multiply pow round sigmoid sqrt subtract trunc
    sin cos tan asin acos atan atan2 asinh acosh atanh sinh cosh tanh degreesToRadians radiansToDegrees
    bitAnd bitNot bitOr bitXor cmp cond ifNull switch let literal const rand meta binarySize bsonSize

    arrayElemAt arrayToObject concatArrays filter firstN indexOfArray isArray lastN map maxN minN
    objectToArray range reduce reverseArray slice sortArray zip getField setField unsetField mergeObjects
    allElementsTrue anyElementTrue setDifference setEquals setIntersection setIsSubset setUnion

    currentDate dateAdd dateDiff dateFromParts dateFromString dateSubtract dateToParts dateToString dateTrunc
    dayOfMonth dayOfWeek dayOfYear hour isoDayOfWeek isoWeek isoWeekYear millisecond minute month second
    week year tsIncrement tsSecond

    concat indexOfBytes indexOfCP ltrim regexFind regexFindAll regexMatch replaceOne replaceAll rtrim split
    strLenBytes strLenCP strcasecmp substr substrBytes substrCP toLower toUpper trim

    convert isNumber subtype toArray toBool toDate toDecimal toDouble toInt toLong toObject toObjectId
    toString toUUID toHashedIndexKey hash hexHash similarityCosine similarityDotProduct similarityEuclidean
    createObjectId createUUID serializeEJSON deserializeEJSON

    addToSet avg bottom bottomN count first last max median min percentile push stdDevPop stdDevSamp sum
    top topN covariancePop covarianceSamp denseRank derivative documentNumber expMovingAvg integral
    linearFill locf minMaxScaler rank shift
""")

VARIABLES = frozenset({"NOW", "ROOT", "CURRENT", "REMOVE", "DESCEND", "PRUNE", "KEEP", "IDX"})

#: Not `indexKey`, which would show hidden fields, nor `recordId`, which counts everyone's documents.
METADATA = frozenset({"score", "textScore", "geoNearDistance", "geoNearPoint"})

#: Expressions that no document can make fail.
INFALLIBLE = _names("eq ne gt gte lt lte cmp and or not literal cond ifNull type isArray isNumber")

_NO_JAVASCRIPT = "It runs JavaScript. Use expressions such as $cond, $map and $reduce."
_NO_WRITES = "It writes, and queries can only read. Remove it: the pipeline's output is returned to you."
_NO_SEARCH = "Search indexes are not supported. Use $match with $text or $regex."
_USE_GEO_NEAR = "Use $geoNear as the first stage, or $geoWithin."
ALTERNATIVES = {
    **dict.fromkeys(("$where", "$function", "$accumulator", "$code"), _NO_JAVASCRIPT),
    **dict.fromkeys(("$out", "$merge"), _NO_WRITES),
    **dict.fromkeys(("$search", "$searchMeta", "$vectorSearch", "$rankFusion", "$scoreFusion"), _NO_SEARCH),
    **dict.fromkeys(("$near", "$nearSphere"), _USE_GEO_NEAR),
    "$collStats": "To count documents, use $count.",
}
