"""The ufuncs, under the names that NumPy, the Array API and scipy.special give them."""

from ._ufunc_objects import ufunc

negative = ufunc("negative")
positive = ufunc("positive")
conjugate = ufunc("conjugate")
absolute = ufunc("absolute")
fabs = ufunc("fabs")
sign = ufunc("sign")
square = ufunc("square")
reciprocal = ufunc("reciprocal")
invert = ufunc("invert")
bitwise_count = ufunc("bitwise_count")
logical_not = ufunc("logical_not")
isnan = ufunc("isnan")
isinf = ufunc("isinf")
isfinite = ufunc("isfinite")
signbit = ufunc("signbit")
spacing = ufunc("spacing")
floor = ufunc("floor")
ceil = ufunc("ceil")
trunc = ufunc("trunc")
rint = ufunc("rint")
sqrt = ufunc("sqrt")
cbrt = ufunc("cbrt")
exp = ufunc("exp")
exp2 = ufunc("exp2")
expm1 = ufunc("expm1")
log = ufunc("log")
log2 = ufunc("log2")
log10 = ufunc("log10")
log1p = ufunc("log1p")
sin = ufunc("sin")
cos = ufunc("cos")
tan = ufunc("tan")
arcsin = ufunc("arcsin")
arccos = ufunc("arccos")
arctan = ufunc("arctan")
sinh = ufunc("sinh")
cosh = ufunc("cosh")
tanh = ufunc("tanh")
arcsinh = ufunc("arcsinh")
arccosh = ufunc("arccosh")
arctanh = ufunc("arctanh")
deg2rad = ufunc("deg2rad")
rad2deg = ufunc("rad2deg")
erf = ufunc("erf")
erfc = ufunc("erfc")
erfcx = ufunc("erfcx")
erfinv = ufunc("erfinv")
erfcinv = ufunc("erfcinv")
ndtr = ufunc("ndtr")
log_ndtr = ufunc("log_ndtr")
ndtri = ufunc("ndtri")
gamma = ufunc("gamma")
gammaln = ufunc("gammaln")
rgamma = ufunc("rgamma")
digamma = ufunc("digamma")
expit = ufunc("expit")
log_expit = ufunc("log_expit")
logit = ufunc("logit")
entr = ufunc("entr")
add = ufunc("add")
subtract = ufunc("subtract")
multiply = ufunc("multiply")
divide = ufunc("divide")
floor_divide = ufunc("floor_divide")
remainder = ufunc("remainder")
fmod = ufunc("fmod")
power = ufunc("power")
float_power = ufunc("float_power")
minimum = ufunc("minimum")
maximum = ufunc("maximum")
fmin = ufunc("fmin")
fmax = ufunc("fmax")
gcd = ufunc("gcd")
lcm = ufunc("lcm")
bitwise_and = ufunc("bitwise_and")
bitwise_or = ufunc("bitwise_or")
bitwise_xor = ufunc("bitwise_xor")
left_shift = ufunc("left_shift")
right_shift = ufunc("right_shift")
equal = ufunc("equal")
not_equal = ufunc("not_equal")
less = ufunc("less")
less_equal = ufunc("less_equal")
greater = ufunc("greater")
greater_equal = ufunc("greater_equal")
logical_and = ufunc("logical_and")
logical_or = ufunc("logical_or")
logical_xor = ufunc("logical_xor")
copysign = ufunc("copysign")
nextafter = ufunc("nextafter")
ldexp = ufunc("ldexp")
heaviside = ufunc("heaviside")
hypot = ufunc("hypot")
arctan2 = ufunc("arctan2")
logaddexp = ufunc("logaddexp")
logaddexp2 = ufunc("logaddexp2")
beta = ufunc("beta")
betaln = ufunc("betaln")
xlogy = ufunc("xlogy")
xlog1py = ufunc("xlog1py")
rel_entr = ufunc("rel_entr")
divmod = ufunc("divmod")
modf = ufunc("modf")
frexp = ufunc("frexp")
degrees = ufunc("degrees")
radians = ufunc("radians")

abs = absolute
acos = arccos
acosh = arccosh
asin = arcsin
asinh = arcsinh
atan = arctan
atan2 = arctan2
atanh = arctanh
bitwise_invert = invert
bitwise_not = invert
bitwise_left_shift = left_shift
bitwise_right_shift = right_shift
conj = conjugate
mod = remainder
pow = power
true_divide = divide

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh",
    "asin", "asinh", "atan", "atan2", "atanh", "beta", "betaln", "bitwise_and", "bitwise_count", "bitwise_invert",
    "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "cbrt", "ceil", "conj",
    "conjugate", "copysign", "cos", "cosh", "deg2rad", "degrees", "digamma", "divide", "divmod", "entr", "equal", "erf",
    "erfc", "erfcinv", "erfcx", "erfinv", "exp", "exp2", "expit", "expm1", "fabs", "float_power", "floor",
    "floor_divide", "fmax", "fmin", "fmod", "frexp", "gamma", "gammaln", "gcd", "greater", "greater_equal", "heaviside",
    "hypot", "invert", "isfinite", "isinf", "isnan", "lcm", "ldexp", "left_shift", "less", "less_equal", "log", "log10",
    "log1p", "log2", "log_expit", "log_ndtr", "logaddexp", "logaddexp2", "logical_and", "logical_not", "logical_or",
    "logical_xor", "logit", "maximum", "minimum", "mod", "modf", "multiply", "ndtr", "ndtri", "negative", "nextafter",
    "not_equal", "positive", "pow", "power", "rad2deg", "radians", "reciprocal", "rel_entr", "remainder", "rgamma",
    "right_shift", "rint", "sign", "signbit", "sin", "sinh", "spacing", "sqrt", "square", "subtract", "tan", "tanh",
    "true_divide", "trunc", "xlog1py", "xlogy",
]  # fmt: skip
